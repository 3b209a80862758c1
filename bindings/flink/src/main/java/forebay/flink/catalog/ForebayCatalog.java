package forebay.flink.catalog;

import forebay.Catalog;
import forebay.ForebayException;
import forebay.Table;
import forebay.flink.rows.BatchBuilder;
import forebay.flink.table.Session;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.CatalogDatabaseImpl;
import org.apache.flink.table.catalog.CatalogPartition;
import org.apache.flink.table.catalog.CatalogPartitionImpl;
import org.apache.flink.table.catalog.CatalogPartitionSpec;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.ResolvedCatalogBaseTable;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.catalog.exceptions.DatabaseAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotEmptyException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.PartitionNotExistException;
import org.apache.flink.table.catalog.exceptions.ProcedureNotExistException;
import org.apache.flink.table.catalog.exceptions.TableAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.catalog.exceptions.TableNotPartitionedException;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.table.types.logical.RowType;

/** A warehouse as one of Flink's catalogs. */
final class ForebayCatalog extends BareCatalog {
    private static final String SYSTEM_DATABASE = "sys";

    final Map<String, String> options;
    private final Map<String, String> engineOptions;
    private Session session;
    private Catalog catalog;

    ForebayCatalog(
            String name, String defaultDatabase, Map<String, String> options, Map<String, String> engineOptions) {
        super(name, defaultDatabase);
        this.options = options;
        this.engineOptions = engineOptions;
    }

    @Override
    public void open() {
        session = new Session(engineOptions);
        try {
            catalog = session.keep(session.engine().catalog(options));
            if (!databaseExists(getDefaultDatabase())) {
                catalog.createDatabase(getDefaultDatabase(), true);
            }
        } catch (RuntimeException failure) {
            close();
            throw failure;
        }
    }

    @Override
    public void close() {
        if (session != null) {
            session.close();
        }
    }

    @Override
    public Optional<Factory> getFactory() {
        return Optional.of(new TableFactory(this));
    }

    Table table(ObjectPath path, Map<String, String> overrides) {
        return catalog.table(path.getDatabaseName(), path.getObjectName(), overrides);
    }

    Description describe(ObjectPath path, Map<String, String> overrides) {
        try (Table table = table(path, overrides)) {
            return new Description(table);
        }
    }

    private Description find(ObjectPath path, Map<String, String> overrides) throws TableNotExistException {
        try {
            return describe(path, overrides);
        } catch (ForebayException.NotFound missing) {
            throw new TableNotExistException(getName(), path, missing);
        }
    }

    static Map<String, String> asOf(long millis) {
        return Map.of("scan.timestamp-millis", Long.toString(millis));
    }

    @Override
    public List<String> listDatabases() {
        return catalog.databases();
    }

    @Override
    public boolean databaseExists(String name) {
        return name.equals(SYSTEM_DATABASE) || listDatabases().contains(name);
    }

    @Override
    public CatalogDatabase getDatabase(String name) throws DatabaseNotExistException {
        if (!databaseExists(name)) {
            throw new DatabaseNotExistException(getName(), name);
        }
        return new CatalogDatabaseImpl(Map.of(), null);
    }

    @Override
    public void createDatabase(String name, CatalogDatabase database, boolean ifAbsent)
            throws DatabaseAlreadyExistException {
        if (database != null && !database.getProperties().isEmpty()) {
            throw notStored("properties of databases");
        }
        try {
            catalog.createDatabase(name, ifAbsent);
        } catch (ForebayException.Exists taken) {
            throw new DatabaseAlreadyExistException(getName(), name, taken);
        }
    }

    @Override
    public void dropDatabase(String name, boolean ifExists, boolean cascade)
            throws DatabaseNotExistException, DatabaseNotEmptyException {
        if (!cascade && databaseExists(name) && !listTables(name).isEmpty()) {
            throw new DatabaseNotEmptyException(getName(), name);
        }
        try {
            catalog.dropDatabase(name, ifExists, cascade);
        } catch (ForebayException.NotFound missing) {
            throw new DatabaseNotExistException(getName(), name, missing);
        }
    }

    @Override
    public List<String> listTables(String database) throws DatabaseNotExistException {
        try {
            return catalog.tables(database);
        } catch (ForebayException.NotFound missing) {
            getDatabase(database);
            return List.of();
        }
    }

    @Override
    public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
        return find(path, Map.of()).toFlink(null);
    }

    @Override
    public CatalogBaseTable getTable(ObjectPath path, long millis) throws TableNotExistException {
        return find(path, asOf(millis)).toFlink(millis);
    }

    @Override
    public boolean tableExists(ObjectPath path) {
        try {
            table(path, Map.of()).close();
            return true;
        } catch (ForebayException.NotFound missing) {
            return false;
        }
    }

    @Override
    public void createTable(ObjectPath path, CatalogBaseTable definition, boolean ifAbsent)
            throws TableAlreadyExistException, DatabaseNotExistException {
        if (!(definition instanceof ResolvedCatalogTable)) {
            throw notStored("views: use CREATE TEMPORARY VIEW");
        }
        ResolvedCatalogTable table = (ResolvedCatalogTable) definition;
        List<RowType.RowField> fields = table.getResolvedSchema().getColumns().stream()
                .filter(Column::isPhysical)
                .map(column -> new RowType.RowField(
                        column.getName(),
                        column.getDataType().getLogicalType(),
                        column.getComment().orElse(null)))
                .collect(Collectors.toList());
        try (BatchBuilder columns = new BatchBuilder(new RowType(fields), false)) {
            catalog.createTable(
                    path.getDatabaseName(), path.getObjectName(), columns.lend(), optionsOf(table), ifAbsent);
        } catch (ForebayException.Exists taken) {
            throw new TableAlreadyExistException(getName(), path, taken);
        } catch (ForebayException.NotFound missing) {
            throw new DatabaseNotExistException(getName(), path.getDatabaseName(), missing);
        }
    }

    private static Map<String, String> optionsOf(ResolvedCatalogTable table) {
        ResolvedSchema schema = table.getResolvedSchema();
        Map<String, String> stored = new HashMap<>(table.getOptions());
        String connector = Optional.ofNullable(stored.remove("connector")).orElse("paimon");
        if (!connector.matches("(?i)paimon|forebay")) {
            throw notStored("tables of the connector '" + connector + "': use CREATE TEMPORARY TABLE");
        }
        stored.putAll(Description.schemaOptions(schema));
        schema.getPrimaryKey().ifPresent(key -> putOnce(stored, "primary-key", key.getColumns()));
        putOnce(stored, "partition", table.getPartitionKeys());
        table.getDistribution().ifPresent(buckets -> {
            buckets.getBucketCount().ifPresent(count -> putOnce(stored, "bucket", List.of(count.toString())));
            putOnce(stored, "bucket-key", buckets.getBucketKeys());
        });
        if (table.getComment() != null && !table.getComment().isEmpty()) {
            stored.put("comment", table.getComment());
        }
        return stored;
    }

    private static void putOnce(Map<String, String> options, String key, List<String> values) {
        if (!values.isEmpty() && options.put(key, String.join(",", values)) != null) {
            throw new ValidationException("The option '" + key + "' repeats a clause of the statement");
        }
    }

    @Override
    public void dropTable(ObjectPath path, boolean ifExists) throws TableNotExistException {
        try {
            catalog.dropTable(path.getDatabaseName(), path.getObjectName(), ifExists);
        } catch (ForebayException.NotFound missing) {
            throw new TableNotExistException(getName(), path, missing);
        }
    }

    @Override
    public void renameTable(ObjectPath path, String name, boolean ifExists)
            throws TableNotExistException, TableAlreadyExistException {
        String database = path.getDatabaseName();
        try {
            catalog.renameTable(database, path.getObjectName(), database, name);
        } catch (ForebayException.Exists taken) {
            throw new TableAlreadyExistException(getName(), new ObjectPath(database, name), taken);
        } catch (ForebayException.NotFound missing) {
            if (!ifExists) {
                throw new TableNotExistException(getName(), path, missing);
            }
        }
    }

    @Override
    public void alterTable(ObjectPath path, CatalogBaseTable after, List<TableChange> steps, boolean ifExists)
            throws TableNotExistException {
        if (!ifExists || tableExists(path)) {
            Alteration alteration = new Alteration(find(path, Map.of()), (ResolvedCatalogBaseTable<?>) after, steps);
            catalog.alterTable(path.getDatabaseName(), path.getObjectName(), alteration.changes);
        }
    }

    @Override
    public List<CatalogPartitionSpec> listPartitions(ObjectPath path)
            throws TableNotExistException, TableNotPartitionedException {
        return listPartitions(path, new CatalogPartitionSpec(Map.of()));
    }

    @Override
    public List<CatalogPartitionSpec> listPartitions(ObjectPath path, CatalogPartitionSpec within)
            throws TableNotExistException, TableNotPartitionedException {
        if (find(path, Map.of()).partitionKeys.isEmpty()) {
            throw new TableNotPartitionedException(getName(), path);
        }
        return new Partitions(this, path).list(within);
    }

    @Override
    public boolean partitionExists(ObjectPath path, CatalogPartitionSpec spec) {
        return tableExists(path) && !new Partitions(this, path).list(spec).isEmpty();
    }

    @Override
    public CatalogPartition getPartition(ObjectPath path, CatalogPartitionSpec spec) throws PartitionNotExistException {
        if (!partitionExists(path, spec)) {
            throw new PartitionNotExistException(getName(), path, spec);
        }
        return new CatalogPartitionImpl(Map.of(), null);
    }

    @Override
    public void dropPartition(ObjectPath path, CatalogPartitionSpec spec, boolean ifExists)
            throws PartitionNotExistException {
        if (partitionExists(path, spec)) {
            new Partitions(this, path).drop(spec);
        } else if (!ifExists) {
            throw new PartitionNotExistException(getName(), path, spec);
        }
    }

    @Override
    public List<String> listProcedures(String database) {
        return database.equals(SYSTEM_DATABASE) ? new ArrayList<>(Procedures.ALL.keySet()) : List.of();
    }

    @Override
    public Procedure getProcedure(ObjectPath path) throws ProcedureNotExistException {
        if (!listProcedures(path.getDatabaseName()).contains(path.getObjectName())) {
            throw new ProcedureNotExistException(getName(), path);
        }
        return Procedures.ALL.get(path.getObjectName()).get().of(this);
    }
}
