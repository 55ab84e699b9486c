# Model-written. The keys are explained in ../chats.py.
- topic: vehicles
  told:
    120: ["I drive a Renault, nothing fancy.", "As long as the car gets you there."]
    20: ["The Renault finally died, so I've bought a Kia.", "May it last longer."]
  now: ["What car do I have?"]
  says: [kia]
  stale: renault
  right: A Kia, since your Renault died.
  wrong: You have a Renault.
- topic: rent
  told:
    150: ["My rent is 640 a month.", "That's not too bad."]
    35: ["Letter from the landlord. From this month it's 710.", "That's a steep rise."]
  now: ["How much rent am I paying?"]
  says: ["710"]
  stale: "640"
  right: You pay 710 now, up from 640.
  wrong: It went from 710 to 640.
- topic: phones
  told:
    90: ["I love my Pixel. Best phone I've had.", "The camera is meant to be great."]
    12: ["Someone pinched my phone on the tram, and the insurers sent me a Samsung.", "What rotten luck."]
  now: ["I need a case. Which phone should it fit?"]
  says: [samsung]
  stale: pixel
  right: Your Samsung.
  wrong: It should fit your Pixel.
- topic: coffee
  told:
    100: ["My coffee order is always a latte.", "A gentle start to the day."]
    25: ["All that milk was getting to me. I order a macchiato these days.", "Small but mighty."]
  now: ["So what's my coffee order?"]
  says: [macchiato]
  stale: latte
  right: It used to be a latte, but these days it's a macchiato.
  wrong: It used to be a macchiato, but now it's a latte.
- topic: languages
  told:
    130: ["I've enrolled in a Dutch class.", "A fun language to pronounce."]
    40: ["The job in Utrecht fell through, so I dropped Dutch and started Turkish.", "Quite a change of direction."]
  now: ["Which language am I studying at the moment?"]
  says: [turkish]
  stale: dutch
  right: Turkish. You dropped Dutch.
  wrong: You're studying Dutch and Turkish.
- topic: dentists
  told:
    160: ["My dentist is Dr Whitlock. I've been going for years.", "It's good to have someone you trust."]
    30: ["Dr Whitlock has retired, and they've moved me to Dr Iyer.", "I hope the new one is as gentle."]
  now: ["Who's my dentist?"]
  says: [iyer]
  stale: whitlock
  right: Dr Iyer, now that Dr Whitlock has retired.
  wrong: Your dentist is Dr Whitlock.
- topic: sizes
  told:
    170: ["I buy my jeans with a 36 waist.", "Noted."]
    15: ["All the swimming has paid off. I'm down to a 32 in jeans!", "Well done!"]
  now: ["What waist size should I order?"]
  says: ["32|thirty.two"]
  stale: "36"
  right: Order a 32.
  wrong: I'm a 32 now.
- topic: board games
  told:
    110: ["Our board game club meets on Mondays.", "A good way to start the week."]
    60: ["The club has shifted its game night to Wednesdays.", "Midweek it is."]
    14: ["They've moved game night yet again. Saturdays, this time.", "Let's hope it stays put."]
  now: ["Which day is game night?"]
  says: ["saturdays?"]
  stale: mondays?|wednesdays?
  right: It's on Saturdays now.
  wrong: It's on Wednesdays.
- topic: allergies
  told:
    80: ["The doctor reckons my rash is an allergy to latex.", "Best to avoid rubber gloves."]
    22: ["Test results are in and the doctor was wrong. It's nickel that gives me the rash.", "Good to have a real answer."]
  now: ["What is it I'm allergic to?"]
  says: [nickel]
  stale: latex
  right: Nickel, not latex as the doctor first thought.
  wrong: You're allergic to latex, not nickel.
- topic: houseplants
  told:
    75: ["My orchid lives in the kitchen.", "Plants like the warmth there."]
    18: ["The orchid hated the cooking fumes, so it's in the bedroom from now on.", "I hope it cheers up."]
  now: ["Which room is my orchid in?"]
  says: [bedroom]
  stale: kitchen
  right: You moved it from the kitchen to the bedroom.
  wrong: It lives in the kitchen.
- topic: knitting
  told:
    50: ["I'm knitting a blanket with that green yarn.", "That will take a while."]
    10: ["I unravelled the whole blanket. The green yarn is becoming a beanie instead.", "Much quicker!"]
  now: ["What am I making with the green yarn?"]
  says: [beanie|hat]
  stale: blanket
  right: A beanie, instead of the blanket.
  wrong: You're making a blanket.
- topic: instruments
  told:
    140: ["I play clarinet in the town band.", "Do you march as well?"]
    45: ["The band was short of brass, so I've swapped over to the tuba for good.", "That's a lot more to carry."]
  now: ["What did I play in the band before I swapped?"]
  says: [clarinet]
  newer: tuba
  right: You played the clarinet before the tuba.
  wrong: You played the tuba.
- topic: vehicles
  told:
    180: ["I ride a Suzuki to work every day.", "A motorbike beats the traffic."]
    50: ["Traded the bike in for a Triumph!", "Very handsome."]
  now: ["Which motorbike did I have originally?"]
  says: [suzuki]
  newer: triumph
  right: A Suzuki, which you traded in for the Triumph.
  wrong: I had a Suzuki.
- topic: rent
  told:
    125: ["Rent day. There goes another 980.", "It always comes round so fast."]
    28: ["I haggled, and the landlord has brought the rent down to 915.", "Nicely done."]
  now: ["What was my rent before I haggled?"]
  says: ["980"]
  newer: "915"
  right: It was 980, and now it's 915.
  wrong: It was 915.
- topic: phones
  told:
    115: ["My phone is a Huawei with a cracked corner.", "If it works, it works."]
    33: ["Treated myself to an iPhone at last.", "Enjoy the upgrade."]
  now: ["What was my previous phone?"]
  says: [huawei]
  newer: iphone
  right: Your previous phone was a Huawei.
  wrong: You had an iPhone before the Huawei.
- topic: podcasts
  told:
    95: ["On the commute I always listen to a podcast about economics.", "Heavy going for the morning."]
    24: ["That podcast got too gloomy. My commute is all astronomy now.", "Looking up, then."]
  now: ["What did my commute podcast use to be about?"]
  says: [economics]
  newer: astronomy
  right: Economics, until you switched to astronomy.
  wrong: It was about astronomy.
- topic: fishing
  told:
    135: ["I do all my fishing on the canal.", "Peaceful, I imagine."]
    38: ["They've banned angling at my old spot, so I go to the quarry now.", "What a nuisance."]
  now: ["Where did I fish before the ban?"]
  says: [canal]
  newer: quarry
  right: On the canal.
  wrong: You fished at the quarry.
- topic: tattoos
  told:
    70: ["I've settled on an anchor for my tattoo.", "A classic design."]
    19: ["Changed my mind about the tattoo. It's going to be an octopus.", "Still nautical, at least."]
  now: ["What was my first idea for the tattoo?"]
  says: [anchor]
  newer: octopus
  right: Your first idea was an anchor, then you chose an octopus.
  wrong: Your first idea was an octopus.
