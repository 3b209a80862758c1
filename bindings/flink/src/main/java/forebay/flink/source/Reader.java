package forebay.flink.source;

import forebay.BatchStream;
import forebay.Scan;
import forebay.flink.rows.Rows;
import forebay.flink.table.Session;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.table.data.RowData;

/** Reads pieces in turn. It needs no thread of its own, since the engine reads ahead. */
final class Reader implements SourceReader<RowData, Piece> {
    /** Between polls, the task sees to checkpoints and to back-pressure. */
    private static final int ROWS_IN_A_POLL = 128;

    private final SourceReaderContext context;
    private final Query query;
    private final boolean withKinds;
    private final Counter recordsIn;
    private final Deque<Piece> waiting = new ArrayDeque<>();

    private Session session;
    private Scan scan;
    private CompletableFuture<Void> available = new CompletableFuture<>();
    private boolean noMore;
    private long emitted;

    private Piece piece;
    private BatchStream stream;
    private Rows rows;
    /** In the piece: the first row of {@link #rows}, and the next to emit. */
    private long batchStart;

    private long next;

    Reader(SourceReaderContext context, Query query, boolean withKinds) {
        this.context = context;
        this.query = query;
        this.withKinds = withKinds;
        recordsIn = context.metricGroup().getIOMetricGroup().getNumRecordsInCounter();
    }

    @Override
    public void start() {
        session = Session.open(query.address).report(context.metricGroup());
        scan = session.keep(query.scan(session.table()));
        askIfIdle();
    }

    private void askIfIdle() {
        if (waiting.isEmpty() && !noMore) {
            context.sendSplitRequest();
        }
    }

    @Override
    public InputStatus pollNext(ReaderOutput<RowData> output) {
        if (emitted >= query.limit || piece == null && waiting.isEmpty() && noMore) {
            return InputStatus.END_OF_INPUT;
        } else if (piece == null && waiting.isEmpty()) {
            available = available.isDone() ? new CompletableFuture<>() : available;
            return InputStatus.NOTHING_AVAILABLE;
        } else if (piece == null) {
            piece = waiting.remove();
            stream = scan.stream(List.of(piece.split));
            batchStart = 0;
            next = piece.rowsRead;
        }
        if (rows != null && next < batchStart + rows.count()) {
            emit(output);
        } else {
            nextBatch();
        }
        return InputStatus.MORE_AVAILABLE;
    }

    private void emit(ReaderOutput<RowData> output) {
        int first = (int) (next - batchStart);
        int count = Math.min(rows.count() - first, ROWS_IN_A_POLL);
        for (int row = first; row < first + count; row++) {
            output.collect(rows.get(row));
        }
        next += count;
        emitted += count;
        recordsIn.inc(count);
    }

    private void nextBatch() {
        batchStart += rows == null ? 0 : rows.count();
        rows = Rows.next(stream, query.columns, withKinds);
        if (rows == null) {
            stream.close();
            stream = null;
            piece = null;
            askIfIdle();
        }
    }

    @Override
    public List<Piece> snapshotState(long checkpoint) {
        context.sendSourceEventToCoordinator(new Passed(checkpoint));
        List<Piece> state = new ArrayList<>(waiting);
        if (piece != null) {
            state.add(0, piece.after(next));
        }
        return state;
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
        return available;
    }

    @Override
    public void addSplits(List<Piece> pieces) {
        waiting.addAll(pieces);
        available.complete(null);
    }

    @Override
    public void notifyNoMoreSplits() {
        noMore = true;
        available.complete(null);
    }

    @Override
    public void close() {
        if (stream != null) {
            stream.close();
            stream = null;
        }
        if (session != null) {
            session.close();
        }
    }
}
