package dev.lockstep.command.process;

import dev.lockstep.backup.BackupFile;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.log.PrivateFiles;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Scripts;
import dev.lockstep.output.Stop;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code lockstep backup}. */
@CommandLine.Command(
    name = "backup",
    description =
        "Copy a running server's log, with every fleet's history and scripts, into a file.",
    footer = "%nExample:%n  lockstep backup lockstep-$(date +%%F).backup")
public final class BackupCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "FILE",
      description =
          "It holds the scripts, so only its owner can read it. An earlier backup of that name is replaced once the new one is whole.")
  Path file;

  @Mixin ClientOptions options;

  private record Taken(String file, long bytes, Instant time) {}

  @Override
  public Integer call() throws InterruptedException {
    try {
      if (Files.exists(file)
          && (!Files.isRegularFile(file) || (Files.size(file) > 0 && !BackupFile.isOne(file)))) {
        throw new Problem(
            file + " exists and is not a backup, so it is not replaced; choose another name");
      }
      Path next = PrivateFiles.beside(file);
      try {
        BackupFile.Head head = take(next);
        Files.move(next, file, StandardCopyOption.ATOMIC_MOVE);
        options
            .output()
            .result(
                new Taken(file.toString(), Files.size(file), head.time()),
                report ->
                    "Wrote "
                        + file
                        + ", of "
                        + Texts.count(report.bytes(), "byte")
                        + ". It has no node's URL, and neither the config nor the users.");
        return Exit.DONE;
      } finally {
        Files.deleteIfExists(next);
      }
    } catch (IOException e) {
      throw new Problem("cannot write " + file + ": " + Scripts.describe(e), e);
    }
  }

  private BackupFile.Head take(Path next) throws IOException, InterruptedException {
    try (FileChannel channel = FileChannel.open(next, StandardOpenOption.WRITE)) {
      options.connection().download("/backup", Channels.newOutputStream(channel));
      channel.force(true);
    }
    try {
      return BackupFile.read(next, record -> {});
    } catch (Problem e) {
      throw new Stop(
          Exit.NO_ANSWER,
          "the server has not sent a whole backup, so none was written; see its log",
          null);
    }
  }
}
