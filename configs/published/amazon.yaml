# The next item on Amazon's Beauty and Sports, as Zhou and others (2020) prepared them. See
# docs/methods.md. Put their two files in data/sequences beside this file.

study: compare
datasets:
  - {name: Beauty, path: data/sequences/Beauty.txt, layout: lists, ordered: true}
  - {name: Sports, path: data/sequences/Sports_and_Outdoors.txt, layout: lists, ordered: true}

# A user's last item is the test. The one before it is for tuning, and is then in their history.
holdout: {kind: last, selection_in_history: true}

methods:
  - popularity
  - {name: rp3beta, tune: auto}
  - {name: next_item, tune: auto}

metrics: [ndcg@10, recall@10]
