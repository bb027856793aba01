package dev.lockstep.embedded;

import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Map;

/**
 * A new secret, and the settings with which an embedded broker demands it and a client gives it.
 */
public final class BrokerLogin {
  private final String secret;

  public BrokerLogin() {
    byte[] random = new byte[32];
    new SecureRandom().nextBytes(random);
    secret = HexFormat.of().formatHex(random);
  }

  /** The controller's port is closed too, because topics and settings can be changed there. */
  public Map<String, String> ofBroker() {
    String accepting = module(" user_lockstep=\"" + secret + "\"");
    return Map.of(
        "listener.security.protocol.map", "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
        "inter.broker.listener.name", "PLAINTEXT",
        "sasl.enabled.mechanisms", "PLAIN",
        "sasl.mechanism.inter.broker.protocol", "PLAIN",
        "sasl.mechanism.controller.protocol", "PLAIN",
        "listener.name.plaintext.plain.sasl.jaas.config", accepting,
        "listener.name.controller.plain.sasl.jaas.config", accepting);
  }

  public Map<String, String> ofClient() {
    return Map.of(
        "security.protocol",
        "SASL_PLAINTEXT",
        "sasl.mechanism",
        "PLAIN",
        "sasl.jaas.config",
        module(""));
  }

  private String module(String more) {
    return "org.apache.kafka.common.security.plain.PlainLoginModule required username=\"lockstep\" password=\""
        + secret
        + "\""
        + more
        + ";";
  }
}
