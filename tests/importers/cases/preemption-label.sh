spark-submit --master k8s://cluster.example --deploy-mode cluster --name ledger \
  --conf spark.kubernetes.scheduler.name=yunikorn \
  --conf spark.kubernetes.driver.label.yunikorn.apache.org/allow-preemption=false \
  --conf spark.executor.instances=3 local:///app/ledger.py
