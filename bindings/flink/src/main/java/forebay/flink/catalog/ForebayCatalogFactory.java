package forebay.flink.catalog;

import forebay.flink.table.Settings;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.factories.CatalogFactory;

/** Answers {@code CREATE CATALOG ... WITH ('type' = 'forebay')}. */
public class ForebayCatalogFactory implements CatalogFactory {
    @Override
    public String factoryIdentifier() {
        return "forebay";
    }

    /** The options are checked when the catalog opens: Flink would print them all, secrets too, with a failure here. */
    @Override
    public Catalog createCatalog(Context context) {
        Map<String, String> options = Settings.withStores(context.getConfiguration(), context.getOptions());
        options.keySet().removeAll(Set.of("type", "property-version"));
        String database = options.remove("default-database");
        return new ForebayCatalog(
                context.getName(),
                database == null ? "default" : database,
                options,
                Settings.engineOptions(context.getConfiguration()));
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    /** Answers to {@code paimon}, unless Apache's connector does. */
    public static class Lowercase extends ForebayCatalogFactory {
        @Override
        public String factoryIdentifier() {
            boolean taken = Thread.currentThread()
                            .getContextClassLoader()
                            .getResource("org/apache/paimon/flink/FlinkCatalogFactory.class")
                    != null;
            return taken ? "forebay-" + spelling() : spelling();
        }

        String spelling() {
            return "paimon";
        }
    }

    /** Flink finds a factory by its exact spelling. */
    public static final class Capitalized extends Lowercase {
        @Override
        String spelling() {
            return "Paimon";
        }
    }

    public static final class Uppercase extends Lowercase {
        @Override
        String spelling() {
            return "PAIMON";
        }
    }
}
