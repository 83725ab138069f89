spark-submit --deploy-mode cluster --name tiles --class demo.Tiles \
  --conf spark.kubernetes.scheduler.name=yunikorn \
  --conf spark.kubernetes.driver.label.queue=root.maps \
  --conf spark.executor.instances=4 --conf spark.executor.cores=2 \
  --conf spark.executor.memory=4g --conf spark.driver.memory=1g \
  local:///opt/app/tiles.jar
