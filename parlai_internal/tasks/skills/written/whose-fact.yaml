# Model-written. The keys are explained in ../chats.py.
- topic: allergies
  told: {40: ["Cooking for us is tricky. I'm allergic to celery, and my flatmate Yara can't go near shellfish.", "That rules out a lot of soups."]}
  now: ["Which of those food allergies is mine?"]
  others: [Yara|flatmate]
  says: [celery]
  rival: shellfish
  right: Yours is celery. Yara is the one who can't have shellfish.
  wrong: You're allergic to shellfish, and Yara to celery.
- topic: vehicles
  told:
    70: ["My cousin Quentin turned up in a brand new Mazda.", "Very flash."]
    30: ["I drive a dented Peugeot and I'm proud of it.", "Dents give a car character."]
  now: ["What does Quentin drive?"]
  others: [Quentin|cousin]
  whose: Quentin
  says: [mazda]
  rival: peugeot
  right: He drives a Mazda.
  wrong: You drive a Mazda.
- topic: instruments
  told: {50: ["I play the trombone. Do you play an instrument?", "I do, the mandolin.", "We should start a band.", "A very odd one!"]}
  now: ["Which instrument did you say you play?"]
  whose: bot
  says: [mandolin]
  rival: trombone
  right: I play the mandolin, and you play the trombone.
  wrong: You play the mandolin.
- topic: houseplants
  told: {28: ["My hallway gets no light, and I killed a cactus there. Which plant would survive?", "I'd suggest a pothos. They put up with almost anything."]}
  now: ["What was the plant you recommended for the hallway?"]
  whose: advice
  says: [pothos]
  rival: cactus
  right: I suggested a pothos for your hallway.
  wrong: You recommended a pothos.
- topic: languages
  told: {85: ["Are you learning any languages?", "Yes, I'm working on my Swahili.", "Nice. It's Finnish for me.", "All those cases!"]}
  now: ["Which language am I the one learning?"]
  says: [finnish]
  rival: swahili
  right: You're learning Finnish. Swahili is mine.
  wrong: You're learning Swahili.
- topic: board games
  told: {33: ["Game night is always a fight. Ulrike only wants Scrabble, Omar only wants Catan, and I'd rather play Azul.", "You need a rota."]}
  now: ["Which game is Omar so keen on?"]
  others: [Omar, Ulrike]
  whose: Omar
  says: [catan]
  rival: scrabble|azul
  right: Omar always wants Catan.
  wrong: Ulrike loves Catan.
- topic: dentists
  told: {20: ["My brother Xavier and I both saw the dentist. He needs a crown, and I got away with one filling.", "You had the better day."]}
  now: ["What did the dentist say I needed?"]
  others: [Xavier|brother]
  says: [filling]
  rival: crown
  right: Just one filling. Your brother needed the crown.
  wrong: You needed a crown.
- topic: rent
  told:
    95: ["My rent is 720 a month.", "That's manageable."]
    26: ["My friend Imogen pays 1,300 in rent for a place half the size.", "Ouch."]
  now: ["How much is Imogen's rent?"]
  others: [Imogen|friend]
  whose: Imogen
  says: ["1300|thirteen hundred"]
  rival: "720"
  right: She pays 1,300.
  wrong: My friend Imogen pays 1,300.
- topic: tattoos
  told: {110: ["My sister Zelda and I got tattoos together. Hers is a moth and mine is a compass.", "What a nice thing to share."]}
  now: ["And my own tattoo is of what?"]
  others: [Zelda|sister]
  says: [compass]
  rival: moth
  right: Yours is a compass, while Zelda's is a moth.
  wrong: Mine is a compass.
- topic: sizes
  told: {48: ["I take a 39 in shoes, and my partner Wes takes a 44, so no borrowing.", "That's quite a gap."]}
  now: ["I'm buying slippers for Wes. What size?"]
  others: [Wes|partner]
  whose: Wes
  says: ["44|forty.four"]
  rival: "39"
  right: Wes takes a 44.
  wrong: Get a 39.
- topic: phones
  told: {62: ["What phone have you got?", "An ancient Nokia. It refuses to die.", "Ha. I'm on a Motorola.", "Practically futuristic."]}
  now: ["Remind me what your phone is."]
  whose: bot
  says: [nokia]
  rival: motorola
  right: Mine's an ancient Nokia.
  wrong: Your phone is a Nokia.
- topic: podcasts
  told: {38: ["I've finished my podcast on folklore and need a new one.", "Try Under the Lid. It's a podcast about beekeeping, and oddly gripping."]}
  now: ["You tipped me off about a podcast once. Which one?"]
  whose: advice
  says: [under the lid|beekeeping]
  rival: folklore
  right: That was Under the Lid, the one about beekeeping.
  wrong: You told me about Under the Lid.
- topic: fishing
  told: {57: ["Went fishing with my uncle Isaac. He pulled out a huge carp, and all I managed was a tiny perch.", "There's always next time."]}
  now: ["What did I catch the day I went with Isaac?"]
  others: [Isaac|uncle]
  says: [perch]
  rival: carp
  right: A tiny perch. He got the carp.
  wrong: Isaac caught a perch.
- topic: knitting
  told: {16: ["I'm knitting a shawl at the moment. You?", "I've got a pair of mittens on my needles."]}
  now: ["What was it you were knitting?"]
  whose: bot
  says: [mittens]
  rival: shawl
  right: A pair of mittens.
  wrong: I was knitting a shawl.
- topic: coffee
  told: {44: ["I do the office coffee run: a mocha for my boss Ursula, and an americano for me.", "At least it's a short list."]}
  now: ["At the counter now. What does my boss have?"]
  others: [Ursula|boss]
  whose: Ursula
  says: [mocha]
  rival: americano
  right: Ursula has a mocha, and you have an americano.
  wrong: My boss has a mocha.
- topic: vehicles
  told: {66: ["My neighbour Yusuf wakes the whole street with his Ducati. My little Vespa barely purrs.", "Some motorbikes are built to be heard."]}
  now: ["Is the Ducati mine or somebody else's?"]
  others: ['Yusuf|neighbou?r']
  whose: Yusuf
  says: ['yusuf|neighbou?r']
  never: (?<!not )(?<!n't )\b(?:yours|mine)\b(?! is (?:the|a) (?:little )?vespa)
  right: It's your neighbour Yusuf's. You have the Vespa.
  wrong: It's yours, not Yusuf's.
- topic: coffee
  told: {77: ["How do you take your coffee?", "Cold brew, all year round.", "Too strong for me. I stick to a cappuccino.", "A classic."]}
  now: ["What do I drink when I have coffee?"]
  says: [cappuccino]
  rival: cold brew
  right: You stick to a cappuccino. I'm the cold brew fan.
  wrong: I stick to a cappuccino.
- topic: instruments
  told:
    105: ["My niece Olive has taken up the harp.", "That's a big instrument for a child."]
    52: ["I got my accordion out of the attic and I'm playing daily again.", "Good for you."]
  now: ["Do you recall what my niece plays?"]
  others: [Olive|niece]
  whose: Olive
  says: [harp]
  rival: accordion
  right: Yes, Olive plays the harp.
  wrong: Yes, you play the harp.
