package forebay;

import java.util.List;

/**
 * A change to a table's schema. A path names a column and then what is within it: a ROW's member, an array's
 * {@code element} or a map's {@code value}. Types are given in SQL.
 */
public final class Change {
    /** In the order of the {@code FOREBAY_CHANGE_} constants. */
    enum Kind {
        ADD_COLUMN,
        DROP_COLUMN,
        RENAME_COLUMN,
        MOVE_AFTER,
        MOVE_BEFORE,
        TYPE,
        NULLABLE,
        NOT_NULL,
        COMMENT,
        DEFAULT,
        OPTION
    }

    final Kind kind;
    final String[] path;
    final String value;

    private Change(Kind kind, List<String> path, String value) {
        this.kind = kind;
        this.path = path.toArray(String[]::new);
        this.value = value;
    }

    public static Change addColumn(List<String> path, String type) {
        return new Change(Kind.ADD_COLUMN, path, type);
    }

    public static Change dropColumn(List<String> path) {
        return new Change(Kind.DROP_COLUMN, path, null);
    }

    public static Change renameColumn(List<String> path, String newName) {
        return new Change(Kind.RENAME_COLUMN, path, newName);
    }

    /** A null sibling puts the column first. */
    public static Change moveAfter(List<String> path, String sibling) {
        return new Change(Kind.MOVE_AFTER, path, sibling);
    }

    /** A null sibling puts the column last. */
    public static Change moveBefore(List<String> path, String sibling) {
        return new Change(Kind.MOVE_BEFORE, path, sibling);
    }

    /** Stored values are cast as they are read. A NOT NULL column stays so. */
    public static Change type(List<String> path, String type) {
        return new Change(Kind.TYPE, path, type);
    }

    public static Change nullable(List<String> path, boolean nullable) {
        return new Change(nullable ? Kind.NULLABLE : Kind.NOT_NULL, path, null);
    }

    /** An empty path means the table. Null removes the comment. */
    public static Change comment(List<String> path, String comment) {
        return new Change(Kind.COMMENT, path, comment);
    }

    /** What writers put in the place of NULL. Null removes it. */
    public static Change defaultValue(List<String> path, String value) {
        return new Change(Kind.DEFAULT, path, value);
    }

    /** Null removes the option. */
    public static Change option(String key, String value) {
        return new Change(Kind.OPTION, List.of(key), value);
    }
}
