package forebay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import forebay.Filter.Op;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.TimeMilliVector;
import org.apache.arrow.vector.TimeStampMicroTZVector;
import org.apache.arrow.vector.TimeStampMilliVector;
import org.apache.arrow.vector.VarBinaryVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.impl.UnionListWriter;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.junit.jupiter.api.Test;

/** Rows cross between Arrow Java and the engine whole, and with no copy. */
class ArrowTest extends Warehouse {
    private Table load(String name, VectorSchemaRoot root, String... options) {
        catalog.createTable("default", name, root.getSchema(), options(options), true);
        Table table = keep(catalog.table("default", name));
        commit(table, prepare(table, root));
        return table;
    }

    @Test
    void refillingARootLeavesWrittenRowsAlone() throws IOException {
        Table table = create("primary-key", "k");
        Writer writer = keep(table.writer("job"));
        VectorSchemaRoot root = root();
        IntVector keys = (IntVector) root.getVector(0);
        VarCharVector values = (VarCharVector) root.getVector(1);
        keys.allocateNew(9000);
        values.allocateNew(90_000, 9000);
        List<Runnable> ways =
                List.of(() -> {}, () -> {}, () -> root.getFieldVectors().forEach(vector -> vector.reset()));
        List<String> written = new ArrayList<>();
        for (Runnable beforeFilling : ways) {
            beforeFilling.run();
            for (int row = 0; row < 9000; row++) {
                int key = 100_000 + written.size();
                keys.set(row, key);
                values.set(row, ("v" + key).getBytes(UTF_8));
                written.add(key + " v" + key);
            }
            root.setRowCount(9000);
            writer.write(root);
            assertEquals(0, root.getRowCount());
        }
        commit(table, writer.prepare(1, false));
        assertEquals(written, rows(table));
    }

    @Test
    void aWriterHoldsTheRootsOwnBuffersUntilItFlushes() {
        Writer writer = keep(create("primary-key", "k").writer("job"));
        VectorSchemaRoot root = root("1 a");
        ArrowBuf keys = root.getVector(0).getDataBuffer();
        writer.write(root);
        assertTrue(keys.refCnt() > 0);
        writer.prepare(1, false);
        assertEquals(0, keys.refCnt());
    }

    @Test
    void aRefusedRootKeepsItsRows() throws IOException {
        Table table = create("primary-key", "v");
        Writer writer = keep(table.writer("job"));
        VectorSchemaRoot root = root("1 null");
        fails(ForebayException.Invalid.class, "'v'", () -> writer.write(root));
        root.getVector(1).setValueCount(0);
        fails(ForebayException.Invalid.class, "setRowCount", () -> writer.write(root));
        ((VarCharVector) root.getVector(1)).setSafe(0, new byte[] {'a'});
        root.setRowCount(1);
        writer.write(root);
        writer.write(root);
        commit(table, writer.prepare(1, false));
        assertEquals(List.of("1 a"), rows(table));
    }

    @Test
    void aReadIsWrittenToAnotherTable() throws IOException {
        Table source = load("source", root("1 a", "2 null"));
        Table copy = create();
        Writer writer = keep(copy.writer("job"));
        writer.write(keep(keep(source.scan()).read(allocator)));
        BatchStream stream = keep(keep(source.scan()).stream());
        writer.write(keep(stream.next()));
        assertNull(stream.next());
        commit(copy, writer.prepare(1, false));
        assertEquals(List.of("1 a", "1 a", "2 null", "2 null"), rows(copy));
    }

    @Test
    void slicesOfMergedRowsArriveWhole() throws IOException {
        List<String> expected = new ArrayList<>();
        Table table = null;
        for (int[] range : new int[][] {{0, 30_001}, {10_003, 10_020}, {20_005, 40_000}}) {
            IntVector keys = new IntVector("k", allocator);
            BitVector flags = new BitVector("flag", allocator);
            VarCharVector texts = new VarCharVector("text", allocator);
            ListVector lists = ListVector.empty("list", allocator);
            UnionListWriter list = lists.getWriter();
            for (int key = range[0], row = 0; key < range[1]; key++, row++) {
                keys.setSafe(row, key);
                flags.setSafe(row, key % 7 == 0 ? 0 : 1, key % 3 == 0 ? 1 : 0);
                texts.setSafe(row, ("t" + key).getBytes(UTF_8));
                list.startList();
                list.writeBit(key % 5 == 0 ? 1 : 0);
                list.endList();
            }
            VectorSchemaRoot root = keep(VectorSchemaRoot.of(keys, flags, texts, lists));
            root.setRowCount(range[1] - range[0]);
            expected.addAll(rows(root));
            table = load("t", root, "primary-key", "k", "bucket", "1", "write-only", "true");
        }
        assertEquals(expected.stream().distinct().sorted().collect(Collectors.toList()), rows(table));
    }

    @Test
    void constantsOfEveryClassMatchTheirColumns() throws IOException {
        DecimalVector price = new DecimalVector("price", allocator, 20, 2);
        DateDayVector day = new DateDayVector("day", allocator);
        TimeMilliVector time = new TimeMilliVector("time", allocator);
        TimeStampMilliVector local = new TimeStampMilliVector("local", allocator);
        TimeStampMicroTZVector instant = new TimeStampMicroTZVector("instant", allocator, "UTC");
        VarBinaryVector bytes = new VarBinaryVector("bytes", allocator);
        Float4Vector real = new Float4Vector("real", allocator);
        BitVector flag = new BitVector("flag", allocator);
        price.setSafe(1, new BigDecimal("-100.00"));
        day.setSafe(1, 1);
        time.setSafe(1, 60_000);
        local.setSafe(1, 60_000);
        instant.setSafe(1, 1);
        bytes.setSafe(1, new byte[] {0, -1});
        real.setSafe(1, 0.1f);
        flag.setSafe(1, 1);
        VectorSchemaRoot root = keep(VectorSchemaRoot.of(price, day, time, local, instant, bytes, real, flag));
        root.setRowCount(2);
        Table table = load("t", root);
        Map<String, Object> constants = Map.of(
                "price",
                new BigDecimal("-1E+2"),
                "day",
                LocalDate.of(1970, 1, 2),
                "time",
                LocalTime.of(0, 1),
                "local",
                LocalDateTime.of(1970, 1, 1, 0, 1),
                "instant",
                Instant.ofEpochSecond(0, 1000),
                "bytes",
                new byte[] {0, -1},
                "real",
                0.1f,
                "flag",
                true);
        for (var constant : constants.entrySet()) {
            Filter filter = Filter.compare(constant.getKey(), Op.EQ, constant.getValue());
            ArrowReader reader =
                    keep(table.scan()).select(List.of("price")).where(filter).read(allocator);
            assertEquals(List.of("-100.00"), rows(reader), constant.getKey());
        }
    }

    @Test
    void stringsOutsideTheBmpSurvive() throws IOException {
        Table table = load("表😀", root("1 😀", "2 𠀀"), "partition", "v", "note😀", "𠀀");
        assertEquals(List.of("表😀"), catalog.tables("default"));
        assertTrue(table.describe().matches("(?s).*\"note😀\" ?: \"𠀀\".*"));
        assertEquals(
                "v=😀",
                keep(table.scan()).where("v = '😀'").plan().splits().get(0).partition());
        assertEquals(
                List.of("2 𠀀"),
                rows(keep(table.scan()).where(Filter.compare("v", Op.EQ, "𠀀")).read(allocator)));
        fails(ForebayException.NotFound.class, "😀😀", () -> catalog.table("default", "😀😀"));
    }
}
