package forebay;

import java.util.function.Function;
import java.util.function.LongConsumer;
import org.apache.arrow.c.ArrowArray;
import org.apache.arrow.c.ArrowSchema;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/** Moves Arrow Java's objects through the C Data Interface. A host that never comes here needs no Arrow Java. */
final class Vectors {
    private Vectors() {}

    static <T> T lend(Schema schema, Function<Batch, T> work) {
        try (BufferAllocator allocator = new RootAllocator();
                Batch batch = new Batch()) {
            Data.exportSchema(allocator, schema, null, ArrowSchema.wrap(batch.schemaAddress()));
            return work.apply(batch);
        }
    }

    /** The schema that {@code export} writes at an address. */
    static Schema schema(LongConsumer export) {
        try (BufferAllocator allocator = new RootAllocator();
                Batch batch = new Batch()) {
            export.accept(batch.schemaAddress());
            return Data.importSchema(allocator, ArrowSchema.wrap(batch.schemaAddress()), null);
        }
    }

    private static BufferAllocator allocator(VectorSchemaRoot root) {
        if (root.getFieldVectors().isEmpty()) {
            throw new ForebayException.Invalid("the batch has no columns");
        }
        return root.getVector(0).getAllocator();
    }

    static void exportSchema(VectorSchemaRoot root, ArrowReader dictionaries, long out) {
        Data.exportSchema(allocator(root), root.getSchema(), dictionaries, ArrowSchema.wrap(out));
    }

    /** The export shares the root's buffers, which must not change from here on. */
    static void exportRows(VectorSchemaRoot root, ArrowReader dictionaries, long out) {
        for (FieldVector vector : root.getFieldVectors()) {
            if (vector.getValueCount() != root.getRowCount()) {
                throw new ForebayException.Invalid("column '" + vector.getName() + "' has " + vector.getValueCount()
                        + " values for " + root.getRowCount() + " rows: call setRowCount after filling the root");
            }
        }
        Data.exportVectorSchemaRoot(allocator(root), root, dictionaries, ArrowArray.wrap(out));
    }

    /** Empties the root, and gives it new buffers as large as those that it last allocated. */
    static void renew(VectorSchemaRoot root) {
        root.clear();
        root.allocateNew();
    }

    static void importRows(BufferAllocator allocator, long array, VectorSchemaRoot root) {
        Data.importIntoVectorSchemaRoot(allocator, ArrowArray.wrap(array), root, null);
    }

    static VectorSchemaRoot importRoot(BufferAllocator allocator, long array, long schema) {
        return Data.importVectorSchemaRoot(allocator, ArrowArray.wrap(array), ArrowSchema.wrap(schema), null);
    }
}
