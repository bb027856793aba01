package dev.lockstep.log;

import dev.lockstep.input.Limits;
import dev.lockstep.schemas.Intent;
import org.apache.avro.util.ClassSecurityValidator;

/** Avro builds, copies and decodes generated classes only in packages that it is told to trust. */
public final class GeneratedClasses {
  static {
    // Without limits, a few bytes of garbage can announce a string of 2 GiB.
    System.setProperty("org.apache.avro.limits.string.maxLength", "" + Limits.RECORD_BYTES);
    System.setProperty(
        "org.apache.avro.limits.collectionItems.maxLength", "" + 2 * Limits.STATEMENTS);
    ClassSecurityValidator.setGlobal(
        ClassSecurityValidator.composite(
            ClassSecurityValidator.getGlobal(),
            type -> type.getPackageName().equals(Intent.class.getPackageName())));
  }

  private GeneratedClasses() {}

  /** Call it before the first builder is used. */
  public static void trust() {}
}
