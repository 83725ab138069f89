# With a local master, Spark makes no executor pods.
apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata: {name: tiny-report}
spec:
  mainClass: example.Report
  sparkConf:
    spark.kubernetes.driver.master: "local[4]"
    spark.kubernetes.driver.request.cores: "4"
