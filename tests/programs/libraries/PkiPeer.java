import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.Security;
import java.security.cert.CertPathValidator;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertStore;
import java.security.cert.CertificateFactory;
import java.security.cert.CollectionCertStoreParameters;
import java.security.cert.PKIXParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509CRL;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Set;
import org.bouncycastle.asn1.ASN1ObjectIdentifier;
import org.bouncycastle.asn1.x509.AlgorithmIdentifier;
import org.bouncycastle.cms.CMSProcessableByteArray;
import org.bouncycastle.cms.CMSSignedData;
import org.bouncycastle.cms.CMSSignerDigestMismatchException;
import org.bouncycastle.cms.SignerInformation;
import org.bouncycastle.cms.SignerInformationVerifier;
import org.bouncycastle.cms.jcajce.JcaSimpleSignerInfoVerifierBuilder;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.operator.jcajce.JcaContentVerifierProviderBuilder;
import org.bouncycastle.operator.jcajce.JcaDigestCalculatorProviderBuilder;

/** Prints Bouncy Castle's verdicts on the hierarchy that test_provider.py leaves in a folder. */
public final class PkiPeer {
  private static final String PROVIDER = "BC";

  private final Path folder;
  private final CertificateFactory factory = CertificateFactory.getInstance("X.509", PROVIDER);

  private PkiPeer(Path folder) throws Exception {
    this.folder = folder;
  }

  private X509Certificate certificate(String name) throws Exception {
    try (InputStream in = Files.newInputStream(folder.resolve(name + ".pem"))) {
      return (X509Certificate) factory.generateCertificate(in);
    }
  }

  private X509CRL list(String name) throws Exception {
    try (InputStream in = Files.newInputStream(folder.resolve(name + ".crl"))) {
      return (X509CRL) factory.generateCRL(in);
    }
  }

  /** RFC 5280's path validation, with each issuer's revocation list. */
  private String chain(String leaf) throws Exception {
    var parameters = new PKIXParameters(Set.of(new TrustAnchor(certificate("root"), null)));
    var lists = new CollectionCertStoreParameters(List.of(list("root"), list("intermediate")));
    parameters.addCertStore(CertStore.getInstance("Collection", lists, PROVIDER));
    var path = factory.generateCertPath(List.of(certificate(leaf), certificate("intermediate")));
    try {
      CertPathValidator.getInstance("PKIX", PROVIDER).validate(path, parameters);
      return "valid";
    } catch (CertPathValidatorException refusal) {
      return refusal.getMessage();
    }
  }

  /** No RFC defines CMS for XMSS, so Bouncy Castle must be told to use the key's own algorithm. */
  private static SignerInformationVerifier verifierOf(X509Certificate signer) throws Exception {
    if (!signer.getPublicKey().getAlgorithm().startsWith("XMSS")) {
      return new JcaSimpleSignerInfoVerifierBuilder().setProvider(PROVIDER).build(signer);
    }
    return new SignerInformationVerifier(
        (digest, signature) -> signature.getAlgorithm().getId(),
        dotted -> new AlgorithmIdentifier(new ASN1ObjectIdentifier(dotted)),
        new JcaContentVerifierProviderBuilder().setProvider(PROVIDER).build(signer),
        new JcaDigestCalculatorProviderBuilder().setProvider(PROVIDER).build());
  }

  private String signature(byte[] content) throws Exception {
    byte[] detached = Files.readAllBytes(folder.resolve("firmware.p7s"));
    var signed = new CMSSignedData(new CMSProcessableByteArray(content), detached);
    SignerInformation signer = signed.getSignerInfos().iterator().next();
    try {
      return signer.verify(verifierOf(certificate("signer"))) ? "valid" : "invalid";
    } catch (CMSSignerDigestMismatchException refusal) {
      return "invalid";
    }
  }

  public static void main(String[] words) throws Exception {
    Security.addProvider(new BouncyCastleProvider());
    PkiPeer peer = new PkiPeer(Path.of(words[0]));
    System.out.println(peer.chain("signer"));
    System.out.println(peer.chain("revoked"));
    System.out.println(peer.signature(Files.readAllBytes(peer.folder.resolve("firmware.bin"))));
    System.out.println(peer.signature(new byte[1]));
  }
}
