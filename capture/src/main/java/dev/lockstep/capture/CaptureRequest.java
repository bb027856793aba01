package dev.lockstep.capture;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.scratch.UserCommand;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the user has asked for. Tables are known by their names, without a schema.
 *
 * @param setup scripts and folders of migrations that run before the folder's own files
 * @param withRows the tables that have the same rows in the scratch database as on every target
 * @param ignoreReads the tables whose reads make no difference to what the command does
 * @param historyTable that of a tool that Lockstep does not know, or empty
 */
@RecordBuilder
public record CaptureRequest(
    Path folder,
    UserCommand command,
    @Nullable NodeUrl from,
    @Nullable String tenant,
    List<Path> setup,
    Set<String> withRows,
    Set<String> ignoreReads,
    String historyTable,
    boolean check) {}
