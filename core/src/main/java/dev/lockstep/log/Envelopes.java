package dev.lockstep.log;

import dev.lockstep.input.Problem;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.spec.X509EncodedKeySpec;
import java.util.Base64;
import javax.crypto.Cipher;
import javax.crypto.KeyGenerator;
import javax.crypto.SecretKey;
import javax.crypto.spec.GCMParameterSpec;

/**
 * Encrypts something for one asker, so that what passes through Kafka cannot be read there. The
 * private key never leaves this object.
 */
public final class Envelopes {
  private static final String WRAPPING = "RSA/ECB/OAEPWithSHA-256AndMGF1Padding";
  private static final int KEY_BITS = 2048;

  private final KeyPair keys;

  public Envelopes() {
    try {
      KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
      generator.initialize(KEY_BITS);
      keys = generator.generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  public String publicKey() {
    return Base64.getEncoder().encodeToString(keys.getPublic().getEncoded());
  }

  public static ByteBuffer seal(byte[] content, String publicKey) {
    try {
      SecretKey key = KeyGenerator.getInstance("AES").generateKey();
      Cipher wrapping = Cipher.getInstance(WRAPPING);
      wrapping.init(
          Cipher.WRAP_MODE,
          KeyFactory.getInstance("RSA")
              .generatePublic(new X509EncodedKeySpec(Base64.getDecoder().decode(publicKey))));
      byte[] head = wrapping.wrap(key);
      byte[] body = cipher(Cipher.ENCRYPT_MODE, key).doFinal(content);
      return ByteBuffer.allocate(head.length + body.length).put(head).put(body).flip();
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw new Problem("the asker's key cannot be used", e);
    }
  }

  public byte[] open(ByteBuffer sealed) {
    try {
      byte[] head = new byte[KEY_BITS / Byte.SIZE];
      byte[] body = new byte[sealed.get(head).remaining()];
      sealed.get(body);
      Cipher wrapping = Cipher.getInstance(WRAPPING);
      wrapping.init(Cipher.UNWRAP_MODE, keys.getPrivate());
      return cipher(Cipher.DECRYPT_MODE, wrapping.unwrap(head, "AES", Cipher.SECRET_KEY))
          .doFinal(body);
    } catch (GeneralSecurityException e) {
      throw new Problem("the answer cannot be decrypted", e);
    }
  }

  /** Each key is used once, so the nonce can be constant. */
  private static Cipher cipher(int mode, java.security.Key key) throws GeneralSecurityException {
    Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
    cipher.init(mode, key, new GCMParameterSpec(128, new byte[12]));
    return cipher;
  }
}
