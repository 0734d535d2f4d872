import java.io.InputStream;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Security;
import java.security.Signature;
import java.security.SignatureException;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.Date;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/**
 * Bouncy Castle's HashSLH-DSA. "verify FILE..." prints a verdict on each self-signed certificate.
 * "make NAME..." writes NAME.key, NAME.der and NAME.sig: a key of that algorithm, its certificate,
 * and its signature of the file "message".
 */
public final class PrehashPeer {
  private static final String PROVIDER = "BC";
  private static final long DAY = 86_400_000;

  private static String verdictOn(String file) throws Exception {
    try (InputStream in = Files.newInputStream(Path.of(file))) {
      Certificate root = CertificateFactory.getInstance("X.509", PROVIDER).generateCertificate(in);
      root.verify(root.getPublicKey(), PROVIDER);
      return root.getPublicKey().getAlgorithm();
    } catch (SignatureException refusal) {
      return "invalid";
    }
  }

  private static void make(String algorithm) throws Exception {
    KeyPair pair = KeyPairGenerator.getInstance(algorithm, PROVIDER).generateKeyPair();
    Files.write(Path.of(algorithm + ".key"), pair.getPrivate().getEncoded());

    var name = new X500Name("CN=Bouncy Castle");
    long now = System.currentTimeMillis();
    var draft =
        new JcaX509v3CertificateBuilder(
            name, BigInteger.ONE, new Date(now - DAY), new Date(now + DAY), name, pair.getPublic());
    var issuer = new JcaContentSignerBuilder(algorithm).setProvider(PROVIDER);
    Files.write(
        Path.of(algorithm + ".der"), draft.build(issuer.build(pair.getPrivate())).getEncoded());

    Signature signer = Signature.getInstance(algorithm, PROVIDER);
    signer.initSign(pair.getPrivate());
    signer.update(Files.readAllBytes(Path.of("message")));
    Files.write(Path.of(algorithm + ".sig"), signer.sign());
  }

  public static void main(String[] words) throws Exception {
    Security.addProvider(new BouncyCastleProvider());
    for (int i = 1; i < words.length; ++i) {
      if (words[0].equals("make")) {
        make(words[i]);
      } else {
        System.out.println(verdictOn(words[i]));
      }
    }
  }
}
