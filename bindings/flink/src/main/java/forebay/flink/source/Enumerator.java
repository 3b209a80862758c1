package forebay.flink.source;

import forebay.Cancel;
import forebay.Follower;
import forebay.Plan;
import forebay.Scan;
import forebay.Split;
import forebay.flink.table.Session;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.TreeMap;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.util.FlinkRuntimeException;

/** Plans splits, and gives a reader one whenever it has none. All but the planning runs on the coordinator's thread. */
final class Enumerator implements SplitEnumerator<Piece, Progress> {
    /** With this many waiting, it plans no further snapshot. */
    private static final int BACKLOG = 1000;

    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);
    private static final long IDLE = Long.MAX_VALUE;

    private final SplitEnumeratorContext<Piece> context;
    private final Splits source;
    private final Progress progress;
    /** One for each reader, or one for all. */
    private final List<PriorityQueue<Piece>> queues = new ArrayList<>();

    private final Set<Integer> asking = new HashSet<>();
    /** Those that have not {@link Passed} the last checkpoint, and so are sent nothing. */
    private final Set<Integer> behind = new HashSet<>();
    /** For each reader, a position that its piece is not before. */
    private final long[] reading;

    private final NavigableMap<Long, Long> readPositions = new TreeMap<>();

    private Session session;
    private long lastCheckpoint;
    private Scan scan;
    private Follower follower;
    private boolean planning;
    private volatile boolean closed;
    /** The first checkpoint at which no reader held a piece from before a change of parallelism. */
    private long settlesAt = Long.MAX_VALUE;

    Enumerator(SplitEnumeratorContext<Piece> context, Splits source, Progress progress) {
        this.context = context;
        this.source = source;
        this.progress = progress;
        reading = new long[context.currentParallelism()];
        for (int queue = 0; queue < (source.order == Splits.Order.NONE ? 1 : reading.length); queue++) {
            queues.add(new PriorityQueue<>(Comparator.comparingLong(piece -> piece.number)));
        }
        Arrays.fill(reading, progress.readPosition);
        progress.pieces.forEach(this::enqueue);
        progress.pieces.clear();
    }

    @Override
    public void start() {
        session = Session.open(source.query.address);
        Cancel cancel = session.keep(new Cancel());
        scan = session.keep(source.query.scan(session.keep(session.table().withCancel(cancel))));
        if (source.follows) {
            follower = session.keep(progress.saved == null ? scan.follow() : scan.follow(progress.saved));
            noteFollower();
        }
        session.keep(cancel::trigger);
        plan();
    }

    private void plan() {
        if (!planning
                && !progress.allPlanned
                && queues.stream().mapToInt(PriorityQueue::size).sum() < BACKLOG) {
            planning = true;
            context.callAsync(
                    () -> source.follows ? follower.nextPlan(LONGEST_WAIT) : Optional.of(scan.plan()), this::planned);
        }
    }

    private void planned(Optional<Plan> plan, Throwable failure) {
        if (closed) {
            return;
        } else if (failure != null) {
            throw new FlinkRuntimeException("Cannot plan a read of " + source.query.address, failure);
        }
        for (Split split : plan.map(Plan::splits).orElse(List.of())) {
            enqueue(new Piece(progress.nextNumber++, progress.position, split, 0));
        }
        progress.allPlanned = !source.follows || follower.hasEnded();
        if (source.follows) {
            noteFollower();
        }
        planning = false;
        assign();
    }

    private void noteFollower() {
        progress.saved = follower.save();
        progress.position = source.acknowledges ? follower.position() : 0;
    }

    private void enqueue(Piece piece) {
        int spread =
                source.order == Splits.Order.BY_BUCKET ? piece.split.partition().hashCode() + piece.split.bucket() : 0;
        queues.get(Math.floorMod(spread, queues.size())).add(piece);
    }

    /**
     * After a change of parallelism, a bucket's next piece may go to another reader than its last. It waits until that
     * one has been read, and a checkpoint's barriers have followed its rows.
     */
    private boolean isSettled() {
        boolean drained = asking.size() == reading.length;
        if (source.order == Splits.Order.NONE || drained && !source.checkpoints) {
            progress.readers = reading.length;
        }
        return progress.readers == reading.length;
    }

    private void assign() {
        // A reader that has failed is gone some time before its pieces come back.
        asking.retainAll(context.registeredReaders().keySet());
        for (int reader : isSettled() ? List.copyOf(asking) : List.<Integer>of()) {
            if (behind.contains(reader)) {
                continue;
            }
            Piece piece = queues.get(reader % queues.size()).poll();
            if (piece != null) {
                reading[reader] = piece.position;
                context.assignSplit(piece, reader);
            } else if (progress.allPlanned) {
                context.signalNoMoreSplits(reader);
            } else {
                continue;
            }
            asking.remove(reader);
        }
        plan();
    }

    @Override
    public void handleSplitRequest(int reader, String host) {
        if (context.registeredReaders().containsKey(reader)) {
            reading[reader] = IDLE;
            asking.add(reader);
            assign();
        }
    }

    /** The reader has failed, and goes back to the last complete checkpoint. */
    @Override
    public void addSplitsBack(List<Piece> pieces, int reader) {
        pieces.forEach(this::enqueue);
        asking.remove(reader);
        reading[reader] = progress.readPosition;
        settlesAt = Long.MAX_VALUE;
        assign();
    }

    @Override
    public void addReader(int reader) {
        behind.remove(reader);
    }

    @Override
    public void handleSourceEvent(int reader, SourceEvent event) {
        if (((Passed) event).checkpoint >= lastCheckpoint && behind.remove(reader)) {
            assign();
        }
    }

    @Override
    public void notifyCheckpointAborted(long checkpoint) {
        if (checkpoint >= lastCheckpoint) {
            behind.clear();
            assign();
        }
    }

    @Override
    public Progress snapshotState(long checkpoint) {
        lastCheckpoint = checkpoint;
        behind.addAll(context.registeredReaders().keySet());
        Progress state = new Progress(isSettled() ? reading.length : 0);
        queues.forEach(state.pieces::addAll);
        state.nextNumber = progress.nextNumber;
        state.saved = progress.saved;
        state.position = progress.position;
        state.allPlanned = progress.allPlanned;
        long unread = state.pieces.stream().mapToLong(piece -> piece.position).reduce(progress.position, Math::min);
        state.readPosition = Arrays.stream(reading).reduce(unread, Math::min);
        readPositions.put(checkpoint, state.readPosition);
        if (asking.size() == reading.length) {
            settlesAt = Math.min(settlesAt, checkpoint);
        }
        return state;
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) {
        progress.readPosition = readPositions.getOrDefault(checkpoint, progress.readPosition);
        readPositions.headMap(checkpoint, true).clear();
        if (checkpoint >= settlesAt) {
            progress.readers = reading.length;
            assign();
        }
        // A position that has not moved is stored too, or the consumer would expire.
        if (source.acknowledges && progress.readPosition > 0) {
            // The follower that plans is busy waiting.
            try (Follower idle = scan.follow(progress.readPosition)) {
                idle.acknowledge(progress.readPosition);
            }
        }
    }

    @Override
    public void close() {
        closed = true;
        if (session != null) {
            session.close();
        }
    }
}
