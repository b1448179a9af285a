# recoexp run configs/sweep.yaml --cluster configs/clusters/ssh.yaml
# `ssh HOST true` must work without a question. The hosts need recoexp, and none of your files.

kind: ssh
cores: 4              # workers on each host
hosts:                # as you would give them to ssh
  - node1.example.org
  - {name: node2.example.org, cores: 16}

# python: ~/recoexp/.venv/bin/python   # if it is not at the same path as on this machine
# ssh_options: [-p, 2222]

# The hosts connect back to this machine. Behind a firewall, name a port that is open:
# host: desk.example.org
# port: 8786
