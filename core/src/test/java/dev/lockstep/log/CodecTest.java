package dev.lockstep.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.RollCall;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class CodecTest {
  /** Each position in turn is overwritten with the length of a string or an array of 2 GiB. */
  @Test
  void aFewBytesOfGarbageCannotDemandMuchMemory() throws IOException {
    byte[] whole =
        Codec.COMMAND.encode(
            Command.newBuilder()
                .setNodes(List.of("a"))
                .setBystanders(List.of())
                .setOrder(new RollCall())
                .build());
    ByteArrayOutputStream huge = new ByteArrayOutputStream();
    org.apache.avro.io.EncoderFactory.get()
        .directBinaryEncoder(huge, null)
        .writeInt(Integer.MAX_VALUE - 16);
    com.sun.management.ThreadMXBean thread =
        (com.sun.management.ThreadMXBean) java.lang.management.ManagementFactory.getThreadMXBean();
    for (int position = 10; position < whole.length; position++) {
      byte[] garbage = Arrays.copyOf(whole, position + huge.size());
      System.arraycopy(huge.toByteArray(), 0, garbage, position, huge.size());
      long before = thread.getCurrentThreadAllocatedBytes();
      assertThat(Codec.COMMAND.read(garbage, 100)).isEmpty();
      assertThat(thread.getCurrentThreadAllocatedBytes() - before)
          .as("at %d", position)
          .isLessThan(100 << 20);
    }
  }
}
