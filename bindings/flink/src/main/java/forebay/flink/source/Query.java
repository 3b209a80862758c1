package forebay.flink.source;

import forebay.Filter;
import forebay.Scan;
import forebay.Table;
import forebay.flink.table.Address;
import java.io.Serializable;
import org.apache.flink.table.types.logical.RowType;

/** What the planner has pushed down. */
final class Query implements Serializable {
    private static final long serialVersionUID = 1;
    static final long NO_LIMIT = Long.MAX_VALUE;

    final Address address;
    final RowType columns;
    final Filter filter;
    final long limit;

    Query(Address address, RowType columns, Filter filter, long limit) {
        this.address = address;
        this.columns = columns;
        this.filter = filter;
        this.limit = limit;
    }

    Scan scan(Table table) {
        Scan scan = table.scan();
        try {
            scan.select(columns.getFieldNames()).where(filter);
            return limit == NO_LIMIT ? scan : scan.limit(limit);
        } catch (RuntimeException failure) {
            scan.close();
            throw failure;
        }
    }
}
