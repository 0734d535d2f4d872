import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import org.bouncycastle.crypto.AsymmetricCipherKeyPair;
import org.bouncycastle.crypto.digests.SHA256Digest;
import org.bouncycastle.pqc.legacy.crypto.gmss.GMSSKeyGenerationParameters;
import org.bouncycastle.pqc.legacy.crypto.gmss.GMSSKeyPairGenerator;
import org.bouncycastle.pqc.legacy.crypto.gmss.GMSSParameters;
import org.bouncycastle.pqc.legacy.crypto.gmss.GMSSPrivateKeyParameters;
import org.bouncycastle.pqc.legacy.crypto.gmss.GMSSPublicKeyParameters;
import org.bouncycastle.pqc.legacy.crypto.gmss.GMSSSigner;

/**
 * The GMSS of Bouncy Castle 1.81, the last release to have it. It takes `bench PARAMS`, as peer.h
 * describes it, and `verify PARAMS RAW_PUBLIC_KEY MESSAGE...`.
 */
public final class Gmss {
  private static GMSSParameters parameters(String name) {
    String[] layers = name.substring(name.indexOf('_') + 1).split(",");
    int[] heights = new int[layers.length];
    int[] widths = new int[layers.length];
    int[] kept = new int[layers.length];
    for (int i = 0; i < layers.length; ++i) {
      String[] numbers = layers[i].substring(1).split("W");
      heights[i] = Integer.parseInt(numbers[0]);
      widths[i] = Integer.parseInt(numbers[1]);
      kept[i] = 2 + heights[i] % 2;
    }
    return new GMSSParameters(layers.length, heights, widths, kept);
  }

  private static boolean verify(GMSSPublicKeyParameters key, byte[] message, byte[] signature) {
    GMSSSigner verifier = new GMSSSigner(SHA256Digest::new);
    verifier.init(false, key);
    return verifier.verifySignature(message, signature);
  }

  /** Twice, so that the second time runs compiled code. */
  private static void bench(GMSSParameters parameters) {
    final int count = 500;
    byte[] message = new byte[32];
    String report = "";
    for (int round = 0; round < 2; ++round) {
      GMSSKeyPairGenerator generator = new GMSSKeyPairGenerator(SHA256Digest::new);
      long start = System.nanoTime();
      generator.init(new GMSSKeyGenerationParameters(new SecureRandom(), parameters));
      AsymmetricCipherKeyPair pair = generator.generateKeyPair();
      long made = System.nanoTime();
      GMSSPrivateKeyParameters key = (GMSSPrivateKeyParameters) pair.getPrivate();
      List<byte[]> signatures = new ArrayList<>();
      for (int i = 0; i < count; ++i, key = key.nextKey()) {
        GMSSSigner signer = new GMSSSigner(SHA256Digest::new);
        signer.init(true, key);
        signatures.add(signer.generateSignature(message));
      }
      long signed = System.nanoTime();
      for (byte[] signature : signatures) {
        if (!verify((GMSSPublicKeyParameters) pair.getPublic(), message, signature)) {
          throw new IllegalStateException("its own signature is invalid");
        }
      }
      double verifying = (System.nanoTime() - signed) / 1e9 / count;
      report = (made - start) / 1e9 + " " + (signed - made) / 1e9 / count + " " + verifying;
    }
    System.out.println(report);
  }

  private static boolean run(String[] words) throws Exception {
    GMSSParameters parameters = parameters(words[1]);
    if (words[0].equals("bench")) {
      bench(parameters);
      return true;
    }
    var key = new GMSSPublicKeyParameters(Files.readAllBytes(Path.of(words[2])), parameters);
    for (int i = 3; i < words.length; ++i) {
      byte[] signature = Files.readAllBytes(Path.of(words[i] + ".sig"));
      if (!verify(key, Files.readAllBytes(Path.of(words[i])), signature)) return false;
    }
    return true;
  }

  public static void main(String[] words) {
    try {
      System.exit(run(words) ? 0 : 1);
    } catch (Exception error) {
      error.printStackTrace();
      System.exit(2);
    }
  }
}
