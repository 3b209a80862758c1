package forebay.flink.source;

import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;

/** Reads a table split by split: one snapshot, or the changes of each. */
final class Splits implements Source<RowData, Piece, Progress> {
    private static final long serialVersionUID = 1;

    /** Which splits must be read by one reader, in the order of planning. */
    enum Order {
        NONE,
        BY_BUCKET,
        TOTAL
    }

    final Query query;
    final boolean follows;
    /** If not, every row is an insert, whatever its kind. */
    final boolean updates;

    final boolean bounded;
    final Order order;
    final boolean acknowledges;
    final boolean checkpoints;

    Splits(
            Query query,
            boolean follows,
            boolean updates,
            boolean bounded,
            Order order,
            boolean acknowledges,
            boolean checkpoints) {
        this.query = query;
        this.follows = follows;
        this.updates = updates;
        this.bounded = bounded;
        this.order = order;
        this.acknowledges = acknowledges;
        this.checkpoints = checkpoints;
    }

    @Override
    public Boundedness getBoundedness() {
        return bounded ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override
    public SourceReader<RowData, Piece> createReader(SourceReaderContext context) {
        return new Reader(context, query, updates);
    }

    @Override
    public SplitEnumerator<Piece, Progress> createEnumerator(SplitEnumeratorContext<Piece> context) {
        return restoreEnumerator(context, new Progress(context.currentParallelism()));
    }

    @Override
    public SplitEnumerator<Piece, Progress> restoreEnumerator(
            SplitEnumeratorContext<Piece> context, Progress progress) {
        return new Enumerator(context, this, progress);
    }

    @Override
    public SimpleVersionedSerializer<Piece> getSplitSerializer() {
        return new StateSerializer<>();
    }

    @Override
    public SimpleVersionedSerializer<Progress> getEnumeratorCheckpointSerializer() {
        return new StateSerializer<>();
    }
}
