description: The players whom the policy may adjust, with their flows. In a test of the policy, only the treated.
build: view
group: intervention
columns:
  player_id: The player.
  slope: More attempts expected per unit of challenge.
  intercept: The attempts expected at no challenge.
