# A Dask cluster that is already running, with recoexp installed on its scheduler and workers:
# recoexp run configs/sweep.yaml --cluster configs/clusters/scheduler.yaml

kind: scheduler
address: tls://scheduler.example.org:8786

# Without this, the credentials come from your own Dask configuration.
# tls: {ca: ~/dask/ca.pem, cert: ~/dask/client.pem, key: ~/dask/client-key.pem}
