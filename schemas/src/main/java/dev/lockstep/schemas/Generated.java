package dev.lockstep.schemas;

import org.apache.avro.specific.SpecificRecordBase;
import org.apache.avro.util.ClassSecurityValidator;

/**
 * The base of every generated record. Avro builds, copies and decodes such classes only in packages
 * that it is told to trust.
 */
public abstract class Generated extends SpecificRecordBase {
  static {
    ClassSecurityValidator.setGlobal(
        ClassSecurityValidator.composite(
            ClassSecurityValidator.getGlobal(),
            type -> type.getPackageName().equals(Generated.class.getPackageName())));
  }

  protected Generated() {}
}
