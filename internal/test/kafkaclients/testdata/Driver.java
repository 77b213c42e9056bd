import com.fasterxml.jackson.databind.*;
import java.io.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.*;

/** Works Apache Kafka's own client. driver_test.go describes the calls. */
public class Driver {
    static KafkaProducer<byte[], byte[]> producer;
    static String topic;
    static boolean needsToBegin;

    public static void main(String[] arguments) throws Exception {
        var json = new ObjectMapper();
        var calls = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = calls.readLine()) != null; ) {
            JsonNode call = json.readTree(line), argument = call.get("argument");
            System.out.println(json.writeValueAsString(switch (call.get("method").asText()) {
                case "open" -> open(argument);
                case "send" -> send(argument);
                case "commit" -> commit();
                case "consume" -> consume(argument);
                default -> throw new IllegalArgumentException(line);
            }));
        }
    }

    static Object open(JsonNode settings) {
        if (producer != null) producer.close();
        String mode = settings.get("mode").asText(), clientId = settings.get("clientId").asText();
        var config = new HashMap<String, Object>(Map.of("bootstrap.servers", settings.get("bootstrap").asText(),
                "client.id", clientId, "compression.type", settings.get("codec").asText(), "linger.ms", 60_000));
        if (settings.get("batchRecords").asInt() == 1) config.put("batch.size", 0);
        if (!mode.equals("default")) config.put("enable.idempotence", !mode.equals("plain"));
        needsToBegin = mode.equals("transactional");
        if (needsToBegin) config.put("transactional.id", clientId);
        producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
        if (needsToBegin) producer.initTransactions();
        topic = settings.get("topic").asText();
        return null;
    }

    static Object send(JsonNode records) throws Exception {
        if (needsToBegin) producer.beginTransaction();
        needsToBegin = false;
        var sent = new ArrayList<Future<RecordMetadata>>();
        for (JsonNode record : records) sent.add(producer.send(new ProducerRecord<>(topic, record.get("framed").binaryValue())));
        producer.flush();
        var outcomes = new ArrayList<Object>();
        for (var future : sent) {
            try {
                outcomes.add(Map.of("offset", future.get().offset()));
            } catch (ExecutionException e) {
                outcomes.add(Map.of("error", e.getCause().getClass().getSimpleName() + ": " + e.getCause().getMessage()));
            }
        }
        return outcomes;
    }

    static Object commit() {
        needsToBegin = true;
        try {
            producer.commitTransaction();
            return true;
        } catch (KafkaException e) {
            producer.abortTransaction();
            return false;
        }
    }

    static Object consume(JsonNode settings) throws Exception {
        String group = settings.get("group").asText(), protocol = settings.get("protocol").asText();
        var config = new HashMap<String, Object>(Map.of("bootstrap.servers", settings.get("bootstrap").asText(), "group.id", group));
        var topics = new ArrayList<String>();
        settings.get("topics").forEach(name -> topics.add(name.asText()));
        var values = new ArrayList<byte[]>();
        int wanted = settings.get("records").asInt();
        var bytes = new ByteArrayDeserializer();
        if (protocol.equals("share")) {
            configureShareGroup(config, group);
            try (var consumer = new KafkaShareConsumer<>(config, bytes, bytes)) {
                consumer.subscribe(topics);
                while (values.size() < wanted) consumer.poll(Duration.ofMillis(100)).forEach(record -> values.add(record.value()));
                consumer.commitSync().values().forEach(failure -> failure.ifPresent(e -> { throw e; }));
            }
            return values;
        }
        config.putAll(Map.of("group.protocol", protocol, "auto.offset.reset", "earliest", "isolation.level", "read_committed"));
        try (var consumer = new KafkaConsumer<>(config, bytes, bytes)) {
            consumer.subscribe(topics);
            while (values.size() < wanted) consumer.poll(Duration.ofMillis(100)).forEach(record -> values.add(record.value()));
            consumer.commitSync();
        }
        return values;
    }

    /** A share group's settings are kept by the brokers, so this also shows that Admin works. */
    static void configureShareGroup(Map<String, Object> config, String group) throws Exception {
        try (var admin = Admin.create(config)) {
            System.err.println(admin.describeCluster().nodes().get());
            admin.incrementalAlterConfigs(Map.of(new ConfigResource(ConfigResource.Type.GROUP, group), List.of(
                    new AlterConfigOp(new ConfigEntry("share.auto.offset.reset", "earliest"), AlterConfigOp.OpType.SET),
                    new AlterConfigOp(new ConfigEntry("share.isolation.level", "read_committed"), AlterConfigOp.OpType.SET)))).all().get();
        }
    }
}
