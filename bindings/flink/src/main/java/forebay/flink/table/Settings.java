package forebay.flink.table;

import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.table.api.TableConfig;

/** What the connector takes from Flink's own configuration. */
public final class Settings {
    private static final ConfigOption<MemorySize> MEMORY =
            ConfigOptions.key("forebay.memory").memoryType().noDefaultValue();
    private static final ConfigOption<Integer> THREADS =
            ConfigOptions.key("forebay.threads").intType().noDefaultValue();
    private static final MemorySize LEAST_DEFAULT_MEMORY = MemorySize.ofMebiBytes(256);

    private Settings() {}

    public static Map<String, String> engineOptions(ReadableConfig config) {
        long offHeap = config.get(TaskManagerOptions.TASK_OFF_HEAP_MEMORY).getBytes();
        long usual = Math.max(offHeap, LEAST_DEFAULT_MEMORY.getBytes());
        Map<String, String> options = new HashMap<>();
        options.put(
                "memory",
                config.getOptional(MEMORY)
                        .map(MemorySize::getBytes)
                        .orElse(usual)
                        .toString());
        config.getOptional(THREADS).ifPresent(threads -> options.put("threads", threads.toString()));
        return options;
    }

    /** Flink's settings for object stores, under {@code options}. */
    public static Map<String, String> withStores(ReadableConfig config, Map<String, String> options) {
        Map<String, String> all = new HashMap<>();
        if (config instanceof TableConfig) {
            all.putAll(((TableConfig) config).getRootConfiguration().toMap());
            all.putAll(((TableConfig) config).getConfiguration().toMap());
        } else {
            all.putAll(config.toMap());
        }
        all.keySet().removeIf(key -> !key.startsWith("fs.oss."));
        all.putAll(options);
        return all;
    }

    public static boolean isStreaming(ReadableConfig config) {
        return config.get(ExecutionOptions.RUNTIME_MODE) != RuntimeExecutionMode.BATCH;
    }

    public static boolean checkpoints(ReadableConfig config) {
        return isStreaming(config)
                && config.getOptional(CheckpointingOptions.CHECKPOINTING_INTERVAL)
                        .filter(time -> !time.isZero())
                        .isPresent();
    }
}
