-- A table that MaxCompute can query. Put in your own bucket, project and keys, and upload
-- paimon_maxcompute_connector.jar to the project.
CREATE CATALOG lake WITH (
  'type' = 'paimon',
  'metastore' = 'maxcompute',
  'warehouse' = 'oss://BUCKET/warehouse',
  'maxcompute.endpoint' = 'MAXCOMPUTE_ENDPOINT',
  'maxcompute.project' = 'PROJECT',
  'maxcompute.accessid' = 'KEY_ID',
  'maxcompute.accesskey' = 'KEY_SECRET',
  'fs.oss.endpoint' = 'OSS_ENDPOINT',
  'fs.oss.accessKeyId' = 'KEY_ID',
  'fs.oss.accessKeySecret' = 'KEY_SECRET'
);
USE CATALOG lake;

-- It appears in MaxCompute as the external table test_tbl, and each commit adds its partitions there.
CREATE TABLE test_tbl (
  dt STRING,
  id BIGINT,
  data STRING,
  PRIMARY KEY (dt, id) NOT ENFORCED
) PARTITIONED BY (dt);

SET 'table.dml-sync' = 'true';
INSERT INTO test_tbl VALUES
  ('2023-04-21', 1, 'AAA'), ('2023-04-21', 2, 'BBB'), ('2023-04-22', 1, 'CCC'), ('2023-04-22', 2, 'DDD');

SET 'execution.runtime-mode' = 'batch';
SET 'sql-client.execution.result-mode' = 'tableau';
SELECT * FROM test_tbl WHERE dt = '2023-04-21' ORDER BY id;
