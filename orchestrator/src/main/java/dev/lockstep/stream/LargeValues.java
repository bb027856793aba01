package dev.lockstep.stream;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.Options;

/**
 * Keeps scripts out of RocksDB's blocks, where every look-up of a neighbouring key would read their
 * megabytes.
 */
public final class LargeValues implements RocksDBConfigSetter {
  /** Streams makes it by reflection. */
  public LargeValues() {}

  @Override
  public void setConfig(String store, Options options, Map<String, Object> configs) {
    options.setEnableBlobFiles(true);
    options.setMinBlobSize(64 << 10);
    options.setEnableBlobGarbageCollection(true);
  }

  @Override
  public void close(String store, Options options) {}
}
