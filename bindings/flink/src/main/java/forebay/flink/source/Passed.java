package forebay.flink.source;

import org.apache.flink.api.connector.source.SourceEvent;

/**
 * Tells the enumerator that a reader has taken a checkpoint. Flink holds back what is sent to a reader before that. If
 * the reader then restarts, it is never delivered, and the next checkpoint waits for it without end.
 */
final class Passed implements SourceEvent {
    private static final long serialVersionUID = 1;

    final long checkpoint;

    Passed(long checkpoint) {
        this.checkpoint = checkpoint;
    }
}
