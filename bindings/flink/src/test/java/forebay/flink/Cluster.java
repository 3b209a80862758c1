package forebay.flink;

import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.api.dag.Pipeline;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.PipelineExecutor;
import org.apache.flink.core.execution.PipelineExecutorFactory;
import org.apache.flink.core.execution.PipelineExecutorServiceLoader;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.minicluster.MiniClusterJobClient;
import org.apache.flink.streaming.api.graph.StreamGraph;

/** Submits jobs to the one MiniCluster of the process. */
public final class Cluster implements PipelineExecutorServiceLoader, PipelineExecutorFactory, PipelineExecutor {
    public static final MiniCluster MINI = start();

    private final Consumer<StreamGraph> inspect;

    /** {@code inspect} sees each job before it is submitted. */
    public Cluster(Consumer<StreamGraph> inspect) {
        this.inspect = inspect;
    }

    private static MiniCluster start() {
        Configuration config = new Configuration();
        config.setString("rest.bind-address", "127.0.0.1");
        config.setString("taskmanager.memory.network.min", "256 mb");
        config.setString("taskmanager.memory.network.max", "256 mb");
        config.setString("taskmanager.memory.managed.size", "4 gb");
        config.setString("slotmanager.requirement-check.delay", "0 ms");
        config.setString("metrics.reporter.gauges.factory.class", Gauges.class.getName());
        MiniCluster cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(config)
                .withRandomPorts()
                .setNumSlotsPerTaskManager(12)
                .build());
        try {
            cluster.start();
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
        return cluster;
    }

    @Override
    public CompletableFuture<JobClient> execute(Pipeline pipeline, Configuration config, ClassLoader loader) {
        inspect.accept((StreamGraph) pipeline);
        JobGraph job = ((StreamGraph) pipeline).getJobGraph();
        return MINI.submitJob(job)
                .thenApply(submitted -> new MiniClusterJobClient(
                        job.getJobID(), MINI, loader, MiniClusterJobClient.JobFinalizationBehavior.NOTHING));
    }

    @Override
    public PipelineExecutorFactory getExecutorFactory(Configuration config) {
        return this;
    }

    @Override
    public Stream<String> getExecutorNames() {
        return Stream.of(getName());
    }

    @Override
    public String getName() {
        return "shared";
    }

    @Override
    public boolean isCompatibleWith(Configuration config) {
        return true;
    }

    @Override
    public PipelineExecutor getExecutor(Configuration config) {
        return this;
    }
}
