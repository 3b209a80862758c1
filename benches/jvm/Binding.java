import forebay.Catalog;
import forebay.Committer;
import forebay.Engine;
import forebay.Scan;
import forebay.Table;
import forebay.Writer;
import java.io.FileInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;

/** Writes roots and reads readers through the JVM binding. */
public final class Binding {
    private final BufferAllocator allocator = new RootAllocator();
    private final List<List<ArrowRecordBatch>> checkpoints = new ArrayList<>();
    private VectorSchemaRoot root;

    private Binding() {}

    public static void main(String[] arguments) {
        Driver.serve(new Binding()::prepare);
    }

    private Callable<Long> prepare(String[] words) {
        if (words[0].equals("load")) {
            return () -> load(words[1]);
        }
        Engine engine = new Engine(Map.of());
        Catalog catalog = engine.catalog(Map.of("warehouse", words[1]));
        return () -> {
            try (engine;
                    catalog;
                    Table table = catalog.table("default", "bench")) {
                return words[0].equals("write") ? write(table) : read(table);
            }
        };
    }

    /** Adds a checkpoint, from an Arrow IPC stream. */
    private long load(String path) throws IOException {
        List<ArrowRecordBatch> batches = new ArrayList<>();
        try (ArrowReader reader = new ArrowStreamReader(new FileInputStream(path), allocator)) {
            while (reader.loadNextBatch()) {
                batches.add(new VectorUnloader(reader.getVectorSchemaRoot()).getRecordBatch());
            }
            // After each write the root gets buffers for its next rows. These come with their own.
            root = VectorSchemaRoot.create(reader.getVectorSchemaRoot().getSchema(), allocator);
            root.getFieldVectors().forEach(vector -> vector.setInitialCapacity(10));
        }
        checkpoints.add(batches);
        return 0;
    }

    private long write(Table table) {
        VectorLoader loader = new VectorLoader(root);
        try (Writer writer = table.writer("bench");
                Committer committer = table.committer("bench")) {
            for (int checkpoint = 0; checkpoint < checkpoints.size(); checkpoint++) {
                for (ArrowRecordBatch batch : checkpoints.get(checkpoint)) {
                    loader.load(batch);
                    writer.write(root);
                }
                committer.commit(checkpoint, List.of(writer.prepare(checkpoint, checkpoint == checkpoints.size() - 1)));
            }
        }
        return 0;
    }

    private long read(Table table) throws IOException {
        long rows = 0;
        try (Scan scan = table.scan();
                ArrowReader reader = scan.read(allocator)) {
            while (reader.loadNextBatch()) {
                rows += reader.getVectorSchemaRoot().getRowCount();
            }
        }
        return rows;
    }
}
