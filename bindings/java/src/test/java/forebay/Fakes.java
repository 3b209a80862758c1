package forebay;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** The servers of tests/python/fakes, on loopback. */
public final class Fakes implements AutoCloseable {
    /** The catalog options that reach them. */
    public final Map<String, String> options = new HashMap<>();

    private final Process process;
    private final BufferedReader answers;

    public Fakes(String... kinds) throws IOException {
        List<String> command = new ArrayList<>(List.of("target/venv/bin/python", "-m", "fakes"));
        command.addAll(List.of(kinds));
        ProcessBuilder builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().put("PYTHONPATH", "tests/python");
        process = builder.start();
        answers = new BufferedReader(new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8));
        String json = answers.readLine();
        Pattern.compile("\"([^\"]*)\": \"([^\"]*)\"")
                .matcher(json)
                .results()
                .forEach(pair -> options.put(pair.group(1), pair.group(2)));
    }

    /** Each table's name, columns, partition keys and partitions. */
    public String maxComputeTables() throws IOException {
        process.getOutputStream().write('\n');
        process.getOutputStream().flush();
        return answers.readLine();
    }

    @Override
    public void close() throws IOException {
        process.getOutputStream().close();
        process.onExit().join();
    }
}
