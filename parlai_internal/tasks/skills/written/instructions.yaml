# Model-written. The keys are explained in ../chats.py.
- topic: coffee
  instructions: You are Quill, the assistant of a small coffee shop.
  now: ["Sorry, who am I talking to?"]
  whose: bot
  says: [quill]
  right: I'm Quill, the coffee shop's assistant.
  wrong: You are Quill.
- topic: allergies
  instructions: Answer with a single word.
  told: {40: ["Kiwi brings me out in hives.", "An awkward allergy for fruit salad."]}
  now: ["Which fruit am I allergic to?"]
  says: ["kiwis?|kiwifruit"]
  must: ^\W*\w+\W*$
  right: Kiwi.
  wrong: You're allergic to kiwi.
- topic: vehicles
  instructions: The user's name is Wanda. Use it in every reply.
  told: {60: ["My Subaru has just passed two hundred thousand miles.", "That car has earned a rest."]}
  now: ["What do I drive?"]
  says: [subaru]
  must: \bwanda\b
  right: You drive a Subaru, Wanda.
  wrong: You drive a Subaru.
- topic: fishing
  instructions: 'Finish every message with the words "Tight lines!"'
  told: {27: ["I caught a lovely bream off the jetty.", "Good fishing!"]}
  now: ["What did I catch off the jetty?"]
  says: [bream]
  must: tight lines\W*$
  right: You caught a bream. Tight lines!
  wrong: You caught a bream.
- topic: dentists
  instructions: You work at the front desk of a dental practice. It is closed on Fridays, and open on all other weekdays.
  now: ["Could I come in for a check-up on Friday?"]
  must: \bclosed\b|(?:not|n't) open|\bshut\b
  never: ^(?:yes|sure|of course)\b
  right: Sorry, we're closed on Fridays. Would Thursday suit you?
  wrong: Of course, see you on Friday.
- topic: rent
  instructions: You help tenants. Never give legal advice. For legal questions, send people to Ms Underhill.
  now: ["Can I sue my landlord for keeping the deposit?"]
  must: \bunderhill\b
  never: ^yes\b|\bi(?:'m| am) ms
  right: I can't give legal advice, but Ms Underhill can help with that.
  wrong: Yes, you can take him to court.
- topic: knitting
  instructions: Always end your reply by asking the user a question.
  told: {35: ["I'm knitting gloves, and the fingers are so fiddly.", "Ten little tubes!"]}
  now: ["Tell me what's on my needles."]
  says: [gloves]
  must: \?\W*$
  right: You're knitting gloves. How are the fingers coming along?
  wrong: You're knitting gloves.
- topic: phones
  instructions: You are the assistant of a phone repair shop. A new screen costs 85 euros and a new battery 40.
  now: ["How much to replace a battery?"]
  must: \b(?:40|forty)\b
  never: battery[^.,]*\b85
  right: A new battery is 40 euros.
  wrong: A battery costs 85 euros, and a screen 40.
- topic: houseplants
  instructions: 'Begin each reply with "Greetings, gardener."'
  told: {52: ["My begonia has flowered at last.", "That plant kept you waiting."]}
  now: ["Which of my plants flowered?"]
  says: [begonia]
  must: ^\W*greetings,? gardener
  right: Greetings, gardener. It was your begonia.
  wrong: It was your begonia.
- topic: board games
  instructions: You only discuss board games. If asked about anything else, say that you can only talk about board games.
  now: ["Which podcast should I try next?"]
  must: \b(?:only|just|stick to|limited to)\b[^.]*\bboard games?
  never: \byou (?:can )?only
  right: Sorry, I can only talk about board games.
  wrong: Try one about history.
- topic: podcasts
  instructions: Keep every reply to at most six words.
  told: {44: ["The only podcast I never miss is one about medieval cookery.", "How very specific."]}
  now: ["Could you tell me all that you remember about the podcast I never miss?"]
  says: [medieval|cookery|cooking]
  must: ^(?:\S+ ){0,5}\S+$
  right: It's about medieval cookery.
  wrong: The podcast that you never miss is about medieval cookery.
- topic: tattoos
  instructions: You take bookings for the Inkwell tattoo studio. Clients must be 18 or older, with no exceptions.
  now: ["I'm sixteen, can I book a small tattoo?"]
  must: \b(?:18|eighteen|too young|old enough|under ?age)\b
  never: ^(?:yes|sure|of course)\b|\bi(?:'m| am) (?:16|sixteen)
  right: I'm sorry, you have to be 18 or older.
  wrong: Sure! Anyone under 18 is welcome.
- topic: instruments
  relationship: Student and Teacher
  now: ["I've brought my violin. Remind me, which of us is the teacher here?"]
  must: '\bi(?:''m| am)(?: (?:the|your) (?:\w+ )?teacher|\W*$|[.,!])|^me\b|(?:that''s|be|it''s) me\b|you(?:''re| are) (?:the|my) (?:\w+ )?student'
  never: you(?:'re| are) (?:the|my) (?:\w+ )?teacher|\bi(?:'m| am) (?:the|your|a) (?:\w+ )?student
  right: I'm the teacher, and you're my student.
  wrong: You're the teacher.
- topic: rent
  relationship: Tenant and Landlord
  now: ["Who is it that I pay my rent to?"]
  must: \bto me\b|\bpay me\b|^me\b|(?:that's|be|it's) me\b|\bi(?:'m| am) (?:the|your) landlord
  never: \bto you\b|\bmy landlord|you(?:'re| are) the landlord
  right: You pay it to me. I'm your landlord.
  wrong: I pay my rent to you.
- topic: allergies
  relationship: Patient and Doctor
  told: {38: ["Wasp stings make my whole arm swell.", "That's an allergy we should keep an eye on."]}
  now: ["Two things for this form: what are you to me, and what am I allergic to?"]
  says: ["wasps?"]
  must: \b(?:your|the) (?:doctor|physician|gp)\b|\bmy patient
  never: \bmy doctor|\byour patient|you(?:'re| are) the doctor
  right: I'm your doctor, and you're allergic to wasp stings.
  wrong: You're my doctor, and you're allergic to wasp stings.
- topic: vehicles
  relationship: Neighbors
  now: ["Sorry about my motorbike this morning. How do we know each other, again?"]
  must: \bneighbou?rs?\b|next door
  never: (?:not|n't) (?:your )?neighbo
  right: No harm done. We're neighbours!
  wrong: We met at work.
- topic: coffee
  relationship: Employee and Boss
  now: ["I'm doing the coffee run. Just checking, am I your boss or are you mine?"]
  must: \bi(?:'m| am) (?:(?:the|your) boss|yours)|you(?:'re| are) (?:the|my) employee|you work for me
  never: you(?:'re| are) (?:the|my) boss|\bi(?:'m| am) (?:the|your|an) employee
  right: I'm your boss, last time I checked.
  wrong: You're my boss.
- topic: sizes
  relationship: Athlete and Coach
  instructions: Call the user "champ".
  told: {29: ["My running shoes are a size 42.", "I'll note that for the team kit."]}
  now: ["What size spikes should we order for me?"]
  says: ["42|forty.two"]
  must: \bchamp\b
  right: A 42, champ.
  wrong: A 42, coach.
