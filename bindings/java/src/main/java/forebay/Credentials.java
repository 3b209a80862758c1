package forebay;

import java.time.Instant;
import java.util.Optional;

/** A key for a bucket or a project. See {@link Engine#setCredentials}. */
public final class Credentials {
    /** May be called on one of the engine's threads, and must call nothing of Forebay's. */
    @FunctionalInterface
    public interface Source {
        /**
         * The credentials of {@code oss://BUCKET}, {@code s3://BUCKET} or {@code maxcompute://PROJECT}. Empty leaves it
         * to the environment's variables. An exception is logged, and the work fails as denied.
         */
        Optional<Credentials> get(String resource) throws Exception;
    }

    private final String keyId;
    private final String secret;
    private final String token;
    private final Instant expires;

    public Credentials(String keyId, String secret) {
        this(keyId, secret, "", Instant.EPOCH);
    }

    /** Temporary credentials, which are asked for again before they expire. */
    public Credentials(String keyId, String secret, String token, Instant expires) {
        this.keyId = keyId;
        this.secret = secret;
        this.token = token;
        this.expires = expires;
    }

    void answer(long out) {
        Native.credentialsSet(out, keyId, secret, token, expires.toEpochMilli());
    }
}
