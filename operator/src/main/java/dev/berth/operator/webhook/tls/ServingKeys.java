package dev.berth.operator.webhook.tls;

import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives each new connection the certificate of the moment, so that a renewal needs no restart. */
public final class ServingKeys extends X509ExtendedKeyManager implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ServingKeys.class);

    /** A handshake asks for the alias, the chain and the key one after another, and a renewal may fall between. */
    private final Map<String, ServingCertificate> byAlias = new ConcurrentHashMap<>();

    private final CertificateSource source;
    private final Thread follower = Thread.ofVirtual().name("certificates").unstarted(this::follow);
    private volatile ServingCertificate current;

    private ServingKeys(CertificateSource source, ServingCertificate first) {
        this.source = source;
        this.current = first;
    }

    public static ServingKeys start(CertificateSource source) throws GeneralSecurityException, IOException {
        ServingKeys keys = new ServingKeys(source, source.current());
        keys.follower.start();
        return keys;
    }

    public SSLContext context() throws GeneralSecurityException {
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(new KeyManager[] {this}, new javax.net.ssl.TrustManager[0], null);
        return context;
    }

    public Instant expiry() {
        return current.expiry();
    }

    @Override
    public void close() {
        follower.interrupt();
    }

    @Override
    public @Nullable String chooseEngineServerAlias(
            String keyType, Principal @Nullable [] issuers, @Nullable SSLEngine engine) {
        ServingCertificate identity = current;
        if (!identity.key().getAlgorithm().equals(keyType)) {
            return null;
        }
        String alias = identity.chain().getFirst().getSerialNumber().toString();
        byAlias.putIfAbsent(alias, identity);
        return alias;
    }

    @Override
    public @Nullable String chooseServerAlias(String keyType, Principal @Nullable [] issuers, @Nullable Socket socket) {
        return chooseEngineServerAlias(keyType, issuers, null);
    }

    @Override
    public X509Certificate[] getCertificateChain(String alias) {
        return byAlias.getOrDefault(alias, current).chain().toArray(X509Certificate[]::new);
    }

    @Override
    public PrivateKey getPrivateKey(String alias) {
        return byAlias.getOrDefault(alias, current).key();
    }

    @Override
    public String[] getServerAliases(String keyType, Principal[] issuers) {
        return Stream.ofNullable(chooseServerAlias(keyType, issuers, null)).toArray(String[]::new);
    }

    @Override
    public String[] getClientAliases(String keyType, Principal[] issuers) {
        return new String[0];
    }

    @Override
    public @Nullable String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
        return null;
    }

    private void follow() {
        try {
            while (true) {
                Thread.sleep(source.interval());
                try {
                    byAlias.values().removeIf(identity -> !identity.chain().equals(current.chain()));
                    current = source.current();
                } catch (GeneralSecurityException | IOException | RuntimeException e) {
                    LOG.warn("Could not refresh the webhook's certificate: {}", e.toString());
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
