package forebay;

import java.io.Serializable;
import java.util.List;

/** What a writer has flushed. It is versioned, and can be stored or sent to another process. */
public final class CommitMessage implements Serializable {
    private static final long serialVersionUID = 1;

    private final byte[] bytes;

    /** From the {@link #bytes} of a message, which any of Forebay's hosts may have prepared. */
    public CommitMessage(byte[] bytes) {
        this.bytes = bytes.clone();
    }

    public byte[] bytes() {
        return bytes.clone();
    }

    static byte[][] all(List<CommitMessage> messages) {
        return messages.stream().map(message -> message.bytes).toArray(byte[][]::new);
    }
}
