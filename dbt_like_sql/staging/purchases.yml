description: One row per purchase, with aliases merged and ignored ids left out.
build: view
group: ingest
publish: true
date: purchase_date
days: all
columns:
  player_id: The player.
  purchased_at: When the purchase happened.
  purchase_date: Its day in the game's time zone.
  amount: What was paid.
