package forebay;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class CloudTest extends Warehouse {
    private static Fakes fakes;

    @BeforeAll
    static void startFakes() throws IOException {
        fakes = new Fakes("oss", "maxcompute");
    }

    @AfterAll
    static void stopFakes() throws IOException {
        fakes.close();
    }

    @Test
    void credentialsComeFromJava() throws IOException {
        Map<String, String> options = new HashMap<>(fakes.options);
        options.keySet().removeIf(key -> !key.startsWith("fs.oss."));
        Credentials key = new Credentials(
                options.remove("fs.oss.accessKeyId"), options.remove("fs.oss.accessKeySecret"), "", Instant.now().plusSeconds(3600));
        Set<String> asked = ConcurrentHashMap.newKeySet();
        Engine engine = keep(new Engine(Map.of()));
        engine.setCredentials(resource -> {
            asked.add(resource);
            if (!resource.equals("oss://lake")) {
                throw new IOException("no key");
            }
            return Optional.of(key);
        });
        fails(ForebayException.Denied.class, "oss://srcbucket", () -> engine.table("oss://srcbucket/t", options));
        options.put("warehouse", "oss://lake/asked");
        catalog = keep(engine.catalog(options));
        insert(create(), "1 a");
        assertEquals(List.of("1 a"), rows(keep(engine.table("oss://lake/asked/default.db/t", options))));
        assertEquals(Set.of("oss://lake", "oss://srcbucket"), asked);
    }
}
