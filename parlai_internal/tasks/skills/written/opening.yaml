# Model-written. The keys are explained in ../chats.py.
- topic: dentists
  told: {4: ["I'm dreading Thursday. The dentist is doing a root canal on my back molar.", "That sounds unpleasant. I hope it goes quickly."]}
  says: [dentist|dental|root canal|molar|tooth]
  right: Welcome back! How did the root canal go?
  wrong: I had a root canal on Thursday. How are you?
- topic: vehicles
  told: {6: ["My motorbike test is in two days and I still wobble on the slow turns.", "Keep your eyes up and you'll be fine."]}
  says: [motorbike|motorcycle|bike|test|slow turns]
  right: Hello! Did you pass the motorbike test?
  wrong: Hello! How have you been?
- topic: instruments
  told: {9: ["There's an orchestra audition this weekend and I've put my name down for oboe.", "Brave! I only noodle on the banjo at home."]}
  says: [audition|oboe|orchestra]
  rival: banjo
  right: Good to see you. How was the oboe audition?
  wrong: Hi! How is your banjo practice going after the audition?
- topic: houseplants
  told: {12: ["Half the leaves on my calathea have gone crispy, so I've moved it to the bathroom as a last resort.", "The steam might save it."]}
  says: [calathea|plant|leaves]
  right: Hi there! Has your calathea perked up in the bathroom?
  wrong: My calathea has gone crispy. Any tips?
- topic: rent
  told: {5: ["Tomorrow I'm going to try to talk the landlord out of raising the rent.", "Bring a list of similar places nearby."]}
  says: [landlord|rent]
  right: Hey! What did your landlord say about the rent?
  wrong: Hey! I talked to my landlord about the rent.
- topic: tattoos
  told: {15: ["Booked it at last! First tattoo, a heron, this coming Saturday.", "Eat a good breakfast beforehand."]}
  says: [tattoo|heron]
  right: You're back! Is the heron tattoo healing well?
  wrong: You're back! How is your dragon tattoo healing?
- topic: languages
  told: {8: ["I sit my Korean speaking exam on Monday and my mind goes blank whenever I practise.", "Try answering out loud in the shower."]}
  says: [korean|exam]
  right: Hello again. How did your Korean exam turn out?
  wrong: Hello again. Did your Spanish exam go well?
- topic: fishing
  told: {7: ["We set off at dawn for three days of pike fishing up north.", "Pack something warm!"]}
  says: [pike|fish\w*|catch]
  right: Welcome home! Did you catch any pike?
  wrong: We set off at dawn for three days of pike fishing up north.
- topic: knitting
  told: {10: ["One sleeve to go on this cardigan, and it has to be finished by Friday.", "You'll be knitting all night. I'm stuck on a scarf myself."]}
  says: [cardigan|sleeve|knitting]
  rival: scarf
  right: Hi! Did you get the cardigan done in time?
  wrong: Hi! Have you finished knitting your scarf?
- topic: allergies
  told: {6: ["They're doing a skin prick test on me in the morning to find out what gives me these hives.", "It will be a relief to know."]}
  now: [Hi!]
  says: ['test|hives|allerg\w+|results?']
  right: Hi! What did the allergy test show?
  wrong: Hi! What can I do for you today?
- topic: board games
  told: {3: ["I got through to the final of the backgammon tournament at the library. It's tomorrow night.", "Good luck with the dice!"]}
  now: ["Evening."]
  says: [backgammon|tournament|final]
  right: Evening! Did you win the backgammon final?
  wrong: Evening! I won the backgammon final. And you?
- topic: phones
  told: {2: ["Dropped my phone in the sink. It's drying out now and I daren't switch it on.", "Give it a full day before you try."]}
  now: ["hey, me again"]
  says: [phone]
  right: Hey! Did the phone survive its bath?
  wrong: Hey! My phone is drying out. How are you?
- topic: podcasts
  told: {11: ["The first episode of my own podcast goes out on Sunday. It's all about shipwrecks.", "What a great subject."]}
  now: ["Good morning!"]
  says: ['podcast|episode|shipwrecks?']
  right: Good morning! How did people like your first episode?
  wrong: Good morning! Nice weather, isn't it?
- topic: coffee
  told: {14: ["As of today I'm giving up coffee for a whole month. No more triple espressos.", "The first week is the hardest."]}
  now: ["Hello, long time no chat."]
  says: ['coffee|espressos?|caffeine']
  right: It has been a while! How are you coping without coffee?
  wrong: It has been a while! I gave up coffee. What's new?
- topic: sizes
  told: {9: ["The hiking boots I ordered pinch, so I've sent them back for the next size up.", "Better that than blisters."]}
  now: [Hiya]
  says: ['boots?|size']
  right: Hiya! Do the new boots fit any better?
  wrong: Hiya! You sent your boots back.
- topic: vehicles
  told: {4: ["My old Volvo is at the mechanic's with a horrible grinding noise. I find out the damage tomorrow.", "Fingers crossed. My Fiat did that once."]}
  now: ["Hi, I'm back."]
  says: [volvo|car|mechanic|grinding]
  rival: fiat
  right: Welcome back. What did the mechanic say about your Volvo?
  wrong: Welcome back. Is your Fiat still at the mechanic's?
- topic: instruments
  told: {20: ["I've borrowed a cello, and my very first lesson is on Wednesday.", "Your neighbours are in for a treat."]}
  now: ["Hey there, got a minute?"]
  says: ['cello|lessons?']
  right: Of course. I've been wondering how the cello lessons are going. Are you enjoying them?
  wrong: Of course. How are the piano lessons going?
- topic: rent
  told: {5: ["No hot water for a week now. The landlady swears a new boiler is coming on Tuesday.", "A week is far too long."]}
  now: ["Afternoon!"]
  says: [boiler|hot water|landlady]
  right: Afternoon! Have you got hot water again?
  wrong: Afternoon! My boiler is broken, can you believe it?
