import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Security;
import java.security.Signature;
import java.security.SignatureException;
import java.security.cert.CertificateFactory;
import java.security.spec.AlgorithmParameterSpec;
import java.security.spec.PKCS8EncodedKeySpec;
import java.security.spec.X509EncodedKeySpec;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.bouncycastle.crypto.params.LMOtsParameters;
import org.bouncycastle.crypto.params.LMSigParameters;
import org.bouncycastle.jcajce.spec.LMSHSSKeyGenParameterSpec;
import org.bouncycastle.jcajce.spec.LMSKeyGenParameterSpec;
import org.bouncycastle.jcajce.spec.XMSSMTParameterSpec;
import org.bouncycastle.jcajce.spec.XMSSParameterSpec;
import org.bouncycastle.jce.provider.BouncyCastleProvider;

/** Bouncy Castle behind the command line that peer.h describes. Its public keys are in DER. */
public final class BouncyCastle {
  private static final String PROVIDER = "BC";

  private final String params;
  private final String algorithm;

  private BouncyCastle(String params) {
    this.params = params;
    algorithm = params.split("[-_]")[0];
  }

  private Signature scheme() throws Exception {
    return Signature.getInstance(algorithm, PROVIDER);
  }

  private byte[] sign(PrivateKey key, byte[] message) throws Exception {
    Signature signer = scheme();
    signer.initSign(key);
    signer.update(message);
    return signer.sign();
  }

  private boolean verify(PublicKey key, byte[] message, byte[] signature) throws Exception {
    Signature verifier = scheme();
    verifier.initVerify(key);
    verifier.update(message);
    return verifier.verify(signature);
  }

  private static boolean isSelfSigned(byte[] der) throws Exception {
    var certificate =
        CertificateFactory.getInstance("X.509", PROVIDER)
            .generateCertificate(new ByteArrayInputStream(der));
    try {
      certificate.verify(certificate.getPublicKey(), PROVIDER);
      return true;
    } catch (SignatureException invalid) {
      return false;
    }
  }

  private AlgorithmParameterSpec spec() throws Exception {
    if (algorithm.equals("XMSS")) {
      return (XMSSParameterSpec) XMSSParameterSpec.class.getField(params.substring(5)).get(null);
    }
    if (algorithm.equals("XMSSMT")) {
      String name = params.replace('-', '_').replace('/', 'd');
      return (XMSSMTParameterSpec) XMSSMTParameterSpec.class.getField(name).get(null);
    }
    List<LMSKeyGenParameterSpec> levels = new ArrayList<>();
    for (String level : params.split(",")) {
      levels.add(lmsSpec(level));
    }
    return levels.size() == 1
        ? levels.getFirst()
        : new LMSHSSKeyGenParameterSpec(levels.toArray(LMSKeyGenParameterSpec[]::new));
  }

  private static LMSKeyGenParameterSpec lmsSpec(String level) throws Exception {
    String[] parts = level.split("[_/]");
    String hash = parts[1].equals("SHAKE") ? "shake256" : "sha256";
    String family = hash + "_n" + parts[2].substring(1);
    String tree = "lms_" + family + "_" + parts[3].toLowerCase();
    String ots = family + "_" + parts[7].toLowerCase();
    return new LMSKeyGenParameterSpec(
        (LMSigParameters) LMSigParameters.class.getField(tree).get(null),
        (LMOtsParameters) LMOtsParameters.class.getField(ots).get(null));
  }

  private KeyPairGenerator generator() throws Exception {
    KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm, PROVIDER);
    generator.initialize(spec(), new java.security.SecureRandom());
    return generator;
  }

  /** Asks for the public key's bytes, in case the tree is built only then. */
  private static KeyPair generate(KeyPairGenerator generator) {
    KeyPair pair = generator.generateKeyPair();
    pair.getPublic().getEncoded();
    return pair;
  }

  /** The mean seconds of up to {@code most} runs within about a second. */
  private static double time(int most, Callable<?> step) throws Exception {
    long start = System.nanoTime();
    int runs = 0;
    for (; runs < most && System.nanoTime() - start < 1e9; ++runs) {
      step.call();
    }
    return (System.nanoTime() - start) / 1e9 / runs;
  }

  /** Twice, so that the second time runs compiled code. */
  private void bench() throws Exception {
    KeyPairGenerator generator = generator();
    byte[] message = new byte[32];
    String report = "";
    for (int round = 0; round < 2; ++round) {
      List<KeyPair> keys = new ArrayList<>();
      List<byte[]> signatures = new ArrayList<>();
      double key = time(9, () -> keys.add(generate(generator)));
      KeyPair pair = keys.getLast();
      double sign = time(1000, () -> signatures.add(sign(pair.getPrivate(), message)));
      int[] next = {0};
      Callable<Void> check =
          () -> {
            if (verify(pair.getPublic(), message, signatures.get(next[0]++ % signatures.size()))) {
              return null;
            }
            throw new SignatureException();
          };
      double verify = time(1000, check);
      report = key + " " + sign + " " + verify;
    }
    System.out.println(report);
  }

  private static byte[] read(String path) throws Exception {
    return Files.readAllBytes(Path.of(path));
  }

  private void signAll(PrivateKey key, String[] words) throws Exception {
    for (int i = 3; i < words.length; ++i) {
      Files.write(Path.of(words[i] + ".sig"), sign(key, read(words[i])));
    }
  }

  private boolean run(String[] words) throws Exception {
    KeyFactory factory = KeyFactory.getInstance(algorithm, PROVIDER);
    switch (words[0]) {
      case "bench" -> bench();
      case "certificate" -> {
        return isSelfSigned(read(words[2]));
      }
      case "verify" -> {
        PublicKey key = factory.generatePublic(new X509EncodedKeySpec(read(words[2])));
        return verify(key, read(words[3]), read(words[3] + ".sig"));
      }
      case "generate" -> {
        KeyPair pair = generate(generator());
        signAll(pair.getPrivate(), words);
        Files.write(Path.of(words[2]), pair.getPrivate().getEncoded());
        Files.write(Path.of(words[2] + ".pub"), pair.getPublic().getEncoded());
      }
      default -> signAll(factory.generatePrivate(new PKCS8EncodedKeySpec(read(words[2]))), words);
    }
    return true;
  }

  public static void main(String[] words) {
    Security.addProvider(new BouncyCastleProvider());
    try {
      System.exit(new BouncyCastle(words[1]).run(words) ? 0 : 1);
    } catch (Exception error) {
      error.printStackTrace();
      System.exit(2);
    }
  }
}
