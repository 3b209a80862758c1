package forebay.flink.catalog;

import forebay.Change;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedCatalogBaseTable;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/** Turns an {@code ALTER TABLE} into Forebay's changes. */
final class Alteration {
    final List<Change> changes = new ArrayList<>();
    private final List<String> stored;

    Alteration(Description before, ResolvedCatalogBaseTable<?> after, List<TableChange> steps) {
        stored = before.columns.getFieldNames();
        steps.forEach(this::add);
        if (steps.stream().anyMatch(Alteration::moves)) {
            arrange(List.of(), (RowType)
                    after.getResolvedSchema().toPhysicalRowDataType().getLogicalType());
        }
        // Computed columns are stored by their places, which any change may move.
        Map<String, String> options = new HashMap<>();
        before.options.keySet().stream().filter(Description::isSchemaOption).forEach(key -> options.put(key, null));
        options.putAll(Description.schemaOptions(after.getResolvedSchema()));
        options.forEach((key, value) -> changes.add(Change.option(key, value)));
    }

    private static boolean moves(TableChange step) {
        return step instanceof TableChange.ModifyColumnPosition
                || step instanceof TableChange.AddColumn && ((TableChange.AddColumn) step).getPosition() != null;
    }

    private void add(TableChange step) {
        if (step instanceof TableChange.SetOption) {
            var option = (TableChange.SetOption) step;
            set(option.getKey(), option.getValue());
        } else if (step instanceof TableChange.ResetOption) {
            set(((TableChange.ResetOption) step).getKey(), null);
        } else if (step instanceof TableChange.AddColumn) {
            Column column = ((TableChange.AddColumn) step).getColumn();
            if (column.isPhysical()) {
                changes.add(
                        Change.addColumn(List.of(column.getName()), type(column).asSerializableString()));
                changes.add(Change.comment(
                        List.of(column.getName()), column.getComment().orElse(null)));
            }
        } else if (step instanceof TableChange.DropColumn) {
            String name = ((TableChange.DropColumn) step).getColumnName();
            if (stored.contains(name)) {
                changes.add(Change.dropColumn(List.of(name)));
            }
        } else if (step instanceof TableChange.ModifyColumn) {
            modify((TableChange.ModifyColumn) step);
        } else if (!(step instanceof TableChange.AddWatermark
                || step instanceof TableChange.ModifyWatermark
                || step instanceof TableChange.DropWatermark)) {
            throw new UnsupportedOperationException("a Paimon table does not take the change " + step);
        }
    }

    /** Null removes the option, or the table's comment. */
    private void set(String key, String value) {
        changes.add(key.equals("comment") ? Change.comment(List.of(), value) : Change.option(key, value));
    }

    private void modify(TableChange.ModifyColumn step) {
        Column from = step.getOldColumn();
        Column to = step.getNewColumn();
        List<String> path = List.of(from.getName());
        if (from.isPhysical() != to.isPhysical()) {
            throw new UnsupportedOperationException(
                    "column '" + from.getName() + "' cannot change between stored and computed");
        } else if (!from.isPhysical()) {
            return;
        }
        if (step instanceof TableChange.ModifyColumnName) {
            changes.add(Change.renameColumn(path, to.getName()));
        } else if (step instanceof TableChange.ModifyColumnComment) {
            changes.add(Change.comment(path, ((TableChange.ModifyColumnComment) step).getNewComment()));
        } else if (step instanceof TableChange.ModifyPhysicalColumnType) {
            retype(path, type(from), type(to));
        }
    }

    private void retype(List<String> path, LogicalType from, LogicalType to) {
        LogicalTypeRoot shared = from.getTypeRoot() == to.getTypeRoot() ? to.getTypeRoot() : null;
        if (shared == LogicalTypeRoot.ROW) {
            retypeMembers(path, (RowType) from, (RowType) to);
        } else if (shared == LogicalTypeRoot.ARRAY) {
            retype(
                    within(path, "element"),
                    from.getChildren().get(0),
                    to.getChildren().get(0));
        } else if (shared == LogicalTypeRoot.MAP
                && from.getChildren().get(0).equals(to.getChildren().get(0))) {
            retype(
                    within(path, "value"),
                    from.getChildren().get(1),
                    to.getChildren().get(1));
        } else if (!from.copy(true).equals(to.copy(true))) {
            changes.add(Change.type(path, to.copy(true).asSerializableString()));
        }
        if (from.isNullable() != to.isNullable()) {
            changes.add(Change.nullable(path, to.isNullable()));
        }
    }

    private void retypeMembers(List<String> path, RowType from, RowType to) {
        for (RowType.RowField member : to.getFields()) {
            int old = from.getFieldIndex(member.getName());
            if (old < 0) {
                changes.add(Change.addColumn(
                        within(path, member.getName()), member.getType().asSerializableString()));
            } else {
                retype(within(path, member.getName()), from.getTypeAt(old), member.getType());
            }
        }
        from.getFieldNames().stream()
                .filter(name -> to.getFieldIndex(name) < 0)
                .forEach(name -> changes.add(Change.dropColumn(within(path, name))));
        arrange(path, to);
    }

    private void arrange(List<String> path, RowType order) {
        order.getFieldNames().forEach(name -> changes.add(Change.moveBefore(within(path, name), null)));
    }

    private static List<String> within(List<String> path, String name) {
        return List.of(Stream.concat(path.stream(), Stream.of(name)).toArray(String[]::new));
    }

    private static LogicalType type(Column column) {
        return column.getDataType().getLogicalType();
    }
}
