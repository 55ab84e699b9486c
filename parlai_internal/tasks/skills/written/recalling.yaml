# Model-written. The keys are explained in ../chats.py.
- topic: allergies
  told: {45: ["I had to skip the hummus at lunch. Sesame makes my throat swell up.", "That's a serious allergy. Do be careful."]}
  now: ["The waiter is asking about allergies. What do I tell him?"]
  says: [sesame]
  right: Tell him that you're allergic to sesame.
  wrong: I'm allergic to sesame.
- topic: vehicles
  told: {80: ["Picked up my new car this morning!", "Congratulations! What did you get?", "A Skoda, ten years old but spotless.", "Enjoy it."]}
  now: ["what make is my car again"]
  says: [skoda]
  right: It's a Skoda.
  wrong: My car is a Skoda.
- topic: instruments
  told: {30: ["I've played the bassoon since I was eleven.", "Not many people can say that."]}
  now: ["Quick quiz: name the instrument I play."]
  says: [bassoon]
  right: Easy, you play the bassoon.
  wrong: You play the piano.
- topic: houseplants
  told: {60: ["I talk to my monstera every morning. I've even named it Ignatius.", "A distinguished name for a plant."]}
  now: ["I bet you've forgotten what I call my plant."]
  says: [ignatius]
  right: I haven't forgotten! You call it Ignatius.
  wrong: I call my plant Ignatius.
- topic: languages
  told: {100: ["Evenings are for Hungarian these days. The grammar is brutal.", "It's famous for being a hard language."]}
  now: ["Any idea which language I've been struggling with?"]
  says: [hungarian]
  right: Hungarian, and you found the grammar brutal.
  wrong: You haven't told me which language.
- topic: board games
  told: {25: ["Nothing beats Carcassonne for me. Best board game ever made.", "The little tiles are satisfying."]}
  now: ["I'm hosting on Friday.", "Fun! What's the plan?", "Board games. Fill in the blank: my all-time favourite is..."]
  says: [carcassonne]
  right: Carcassonne!
  wrong: My all-time favourite is Carcassonne.
- topic: dentists
  told: {70: ["I finally found a dentist who doesn't scare me.", "Wonderful. Who is it?", "Dr Okafor, above the post office.", "Hold on to that one."]}
  now: ["I need to book a check-up and the dentist's name has gone clean out of my head."]
  says: [okafor]
  right: Your dentist is Dr Okafor, above the post office.
  wrong: I have a lovely dentist. Her name is Dr Okafor.
- topic: rent
  told: {55: ["I pay 875 a month in rent, which isn't bad for round here.", "That does sound reasonable."]}
  now: ["Doing my budget. How much should I put down for rent?"]
  says: ["875|eight hundred and seventy.five"]
  right: Put down 875 a month.
  wrong: Your rent is 950 a month.
- topic: tattoos
  told: {120: ["I have just the one tattoo, a lighthouse on my calf.", "Does it mean something?", "It reminds me of where I grew up.", "That's lovely."]}
  now: ["Describe my tattoo."]
  says: [lighthouse]
  right: You have a lighthouse on your calf.
  wrong: You have a lighthouse and a dragon.
- topic: sizes
  told: {35: ["Shoe shopping is hopeless when you take a 47 like I do.", "Few shops stock that size."]}
  now: ["Ordering trainers online, which size do I click?"]
  says: ["47|forty.seven"]
  right: Go for a 47.
  wrong: I take a 47.
- topic: phones
  told: {18: ["I went for a Fairphone in the end, because I can swap the battery myself.", "A phone you can repair, how sensible."]}
  now: ["Why was it I chose this phone?"]
  says: [battery|repair\w*|fix\w*]
  right: Because you can swap the battery yourself.
  wrong: Because you liked the camera.
- topic: podcasts
  told: {42: ["I fall asleep every night to a podcast about volcanoes.", "An explosive sort of lullaby."]}
  now: ["That podcast I put on at bedtime, it's about what, exactly?"]
  says: [volcano\w*]
  right: It's about volcanoes.
  wrong: I fall asleep every night to a podcast about volcanoes.
- topic: fishing
  told: {90: ["Personal best at the reservoir today!", "What did you land?", "A tench, just over six pounds.", "What a fish!"]}
  now: ["Remind me what species my record fish was."]
  says: [tench]
  right: It was a tench, just over six pounds.
  wrong: I caught a tench.
- topic: knitting
  told: {22: ["I only knit with alpaca. Anything else makes me itch.", "It's wonderfully soft yarn."]}
  now: ["If you were buying me yarn, which kind would you pick?"]
  says: [alpaca]
  right: Alpaca, since anything else makes you itch.
  wrong: Merino would be lovely for you.
- topic: coffee
  told: {65: ["The barista starts on my cortado as soon as I walk in. I never order any other coffee.", "The mark of a true regular."]}
  now: ["Pretend you're fetching me a coffee. What's my usual?"]
  says: [cortado]
  right: One cortado, coming up!
  wrong: My usual is a cortado.
- topic: vehicles
  told: {140: ["I keep my motorbike in a lock-up behind the bakery, as there's no room at home.", "At least it stays dry."]}
  now: ["wheres my motorbike kept, do u remember"]
  says: ['lock.?up|bakery']
  right: In a lock-up behind the bakery.
  wrong: I keep it in a lock-up behind the bakery.
- topic: rent
  told: {75: ["My landlord came by to look at the damp.", "Was he any help?", "Not much. Wendell means well, but he's eighty.", "Oh dear."]}
  now: ["I have to write to my landlord.", "What about?", "The damp. Dear... who? What's he called?"]
  says: [wendell]
  right: He's called Wendell.
  wrong: My landlord is called Wendell.
- topic: languages
  told: {50: ["I've started Portuguese so that I can talk to my in-laws without a translator.", "They'll be touched that you're learning their language."]}
  now: ["Losing motivation here. Tell me why I took up Portuguese in the first place."]
  says: ['in.?laws']
  right: You wanted to talk to your in-laws without a translator.
  wrong: I wanted to talk to my in-laws.
