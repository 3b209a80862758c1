package forebay.flink.catalog;

import java.util.List;
import org.apache.flink.table.catalog.AbstractCatalog;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.CatalogFunction;
import org.apache.flink.table.catalog.CatalogPartition;
import org.apache.flink.table.catalog.CatalogPartitionSpec;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.FunctionNotExistException;
import org.apache.flink.table.catalog.stats.CatalogColumnStatistics;
import org.apache.flink.table.catalog.stats.CatalogTableStatistics;
import org.apache.flink.table.expressions.Expression;

/** Answers for what a warehouse does not store: views, functions, statistics, and properties beside a table's. */
abstract class BareCatalog extends AbstractCatalog {
    BareCatalog(String name, String defaultDatabase) {
        super(name, defaultDatabase);
    }

    static UnsupportedOperationException notStored(String what) {
        return new UnsupportedOperationException("a Forebay catalog stores no " + what);
    }

    @Override
    public void alterDatabase(String name, CatalogDatabase database, boolean ifExists) {
        throw notStored("properties of databases");
    }

    @Override
    public List<String> listViews(String database) {
        return List.of();
    }

    @Override
    public void alterTable(ObjectPath path, CatalogBaseTable table, boolean ifExists) {
        throw new UnsupportedOperationException("a table is altered by a list of changes");
    }

    @Override
    public List<CatalogPartitionSpec> listPartitionsByFilter(ObjectPath path, List<Expression> filters) {
        throw new UnsupportedOperationException("partitions are pruned by a scan's conditions");
    }

    @Override
    public void createPartition(
            ObjectPath path, CatalogPartitionSpec spec, CatalogPartition partition, boolean ifAbsent) {
        // A partition exists from its first row on.
    }

    @Override
    public void alterPartition(
            ObjectPath path, CatalogPartitionSpec spec, CatalogPartition partition, boolean ifExists) {
        throw notStored("properties of partitions");
    }

    @Override
    public List<String> listFunctions(String database) {
        return List.of();
    }

    @Override
    public CatalogFunction getFunction(ObjectPath path) throws FunctionNotExistException {
        throw new FunctionNotExistException(getName(), path);
    }

    @Override
    public boolean functionExists(ObjectPath path) {
        return false;
    }

    @Override
    public void createFunction(ObjectPath path, CatalogFunction function, boolean ifAbsent) {
        throw notStored("functions: use CREATE TEMPORARY FUNCTION");
    }

    @Override
    public void alterFunction(ObjectPath path, CatalogFunction function, boolean ifExists) {
        throw notStored("functions");
    }

    @Override
    public void dropFunction(ObjectPath path, boolean ifExists) {
        throw notStored("functions");
    }

    @Override
    public CatalogTableStatistics getTableStatistics(ObjectPath path) {
        return CatalogTableStatistics.UNKNOWN;
    }

    @Override
    public CatalogColumnStatistics getTableColumnStatistics(ObjectPath path) {
        return CatalogColumnStatistics.UNKNOWN;
    }

    @Override
    public CatalogTableStatistics getPartitionStatistics(ObjectPath path, CatalogPartitionSpec spec) {
        return CatalogTableStatistics.UNKNOWN;
    }

    @Override
    public CatalogColumnStatistics getPartitionColumnStatistics(ObjectPath path, CatalogPartitionSpec spec) {
        return CatalogColumnStatistics.UNKNOWN;
    }

    @Override
    public void alterTableStatistics(ObjectPath path, CatalogTableStatistics statistics, boolean ifExists) {
        throw notStored("statistics");
    }

    @Override
    public void alterTableColumnStatistics(ObjectPath path, CatalogColumnStatistics statistics, boolean ifExists) {
        throw notStored("statistics");
    }

    @Override
    public void alterPartitionStatistics(
            ObjectPath path, CatalogPartitionSpec spec, CatalogTableStatistics statistics, boolean ifExists) {
        throw notStored("statistics");
    }

    @Override
    public void alterPartitionColumnStatistics(
            ObjectPath path, CatalogPartitionSpec spec, CatalogColumnStatistics statistics, boolean ifExists) {
        throw notStored("statistics");
    }
}
