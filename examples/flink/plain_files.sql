-- Copies plain files from one OSS bucket to another. The keys may also be in Flink's config.yaml.
-- For OSS-HDFS, set fs.oss.jindo.buckets = 'srcbucket;destbucket', fs.oss.jindo.endpoint, fs.oss.jindo.accessKeyId and
-- fs.oss.jindo.accessKeySecret in their place.
SET 'fs.oss.endpoint' = 'OSS_ENDPOINT';
SET 'fs.oss.accessKeyId' = 'KEY_ID';
SET 'fs.oss.accessKeySecret' = 'KEY_SECRET';

CREATE TEMPORARY TABLE source_table (
  `file.name` STRING NOT NULL,
  `file.path` STRING NOT NULL METADATA
) WITH (
  'connector' = 'forebay-files',
  'path' = 'oss://srcbucket/dir/',
  'format' = 'parquet'
);

CREATE TEMPORARY TABLE target_table (
  `name` STRING,
  `path` STRING
) WITH (
  'connector' = 'forebay-files',
  'path' = 'oss://destbucket/test/',
  'format' = 'parquet'
);

SET 'table.dml-sync' = 'true';
INSERT INTO target_table SELECT * FROM source_table;
