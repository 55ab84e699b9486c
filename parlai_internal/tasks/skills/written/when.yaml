# Model-written. The keys are explained in ../chats.py.
- topic: allergies
  today: 2025-06-18
  told: {2025-03-04: ["Just so you know, I'm allergic to penicillin.", "Thanks, I'll keep that in mind."]}
  now: ["When did I tell you about my penicillin allergy?"]
  when: [2025-03-04]
  right: You told me on 4 March.
  wrong: You told me on 14 March.
- topic: vehicles
  today: 2024-11-20
  told: {2024-09-10: ["I passed my driving test yesterday!", "Congratulations!"]}
  now: ["What date did I pass my driving test?"]
  when: [2024-09-09]
  right: On September 9th, 2024.
  wrong: You passed it yesterday.
- topic: instruments
  today: 2025-02-21
  told: {2025-01-31: ["I bought a ukulele today on a whim.", "The happiest of instruments."]}
  now: ["How long ago did I buy the ukulele?"]
  when: [2025-01-31]
  right: Three weeks ago.
  wrong: About three months ago.
- topic: houseplants
  today: 2025-05-15
  told: {2025-05-12: ["I gave the ficus a good soak this morning.", "That plant will be grateful."]}
  now: ["When did I last water the ficus?"]
  when: [2025-05-12]
  right: On Monday, three days ago.
  wrong: This morning.
- topic: languages
  today: 2025-10-06
  told: {2025-04-15: ["I started learning Greek last month.", "How are you finding the alphabet?"]}
  now: ["In which month did I start Greek?"]
  when: [2025-03-01, 2025-03-31]
  right: You started in March.
  wrong: You started in April.
- topic: board games
  today: 2024-08-29
  told: {2024-07-14: ["Last night I won at Splendor for the first time ever.", "A historic board game victory!"]}
  now: ["When was my first Splendor win?"]
  when: [2024-07-13]
  right: It was the night of 13 July.
  wrong: I won on 13 July.
- topic: dentists
  today: 2025-09-25
  told: {2025-08-05: ["I'm having a wisdom tooth out tomorrow.", "Stock up on soup."]}
  now: ["The form asks when my wisdom tooth was taken out."]
  when: [2025-08-06]
  right: That was on 6 August 2025.
  wrong: That was on 5 August 2025.
- topic: rent
  today: 2025-07-09
  told: {2025-01-08: ["I signed the lease on the new flat an hour ago.", "How exciting!"]}
  now: ["Roughly how long is it since I signed my lease?"]
  when: [2025-01-08]
  right: It's been about six months.
  wrong: It's been about two weeks.
- topic: tattoos
  today: 2025-04-02
  told: {2024-12-03: ["I got my fox tattoo last year.", "Has it kept its colour?"]}
  now: ["Which year did I get the fox tattoo?"]
  when: [2023-01-01, 2023-12-31]
  right: In 2023, the year before you told me.
  wrong: You got it last year.
- topic: sizes
  today: 2024-10-17
  told: {2024-10-16: ["I had my feet measured today and I've been wearing the wrong shoe size for years.", "No wonder they ached."]}
  now: ["When did I mention getting my feet measured?"]
  when: [2024-10-16]
  right: Just yesterday.
  wrong: Last month.
- topic: phones
  today: 2025-12-01
  told: {2025-10-23: ["I cracked my phone screen two days ago.", "Is it still usable?"]}
  now: ["The insurer wants the date I cracked my screen. What was it?"]
  when: [2025-10-21]
  right: You cracked it on October 21.
  wrong: Two days ago.
- topic: podcasts
  today: 2025-03-27
  told: {2024-11-19: ["I was a guest on a podcast today, would you believe.", "Fame at last!"]}
  now: ["which month was i on that podcast"]
  when: [2024-11-19]
  right: That was in November.
  wrong: That was in January.
- topic: fishing
  today: 2025-08-20
  told: {2025-06-11: ["I went out after mackerel last Saturday and was seasick all day.", "Fishing from the pier next time, perhaps."]}
  now: ["When was my mackerel trip?"]
  when: [2025-06-07]
  right: The Saturday before 11 June.
  wrong: It was last Saturday.
- topic: knitting
  today: 2025-01-28
  told:
    2024-10-08: ["I cast on my first pair of socks today.", "Good luck with the knitting, especially the heel."]
    2025-01-14: ["The socks are finished as of ten minutes ago!", "Wear them with pride."]
  now: ["When did I finish the socks?"]
  when: [2025-01-14]
  right: Two weeks ago, on 14 January.
  wrong: You finished them on 8 October.
- topic: coffee
  today: 2024-06-12
  told: {2024-04-10: ["Today is day one of ordering my coffee decaf.", "Stay strong."]}
  now: ["Since when have I been on decaf?"]
  when: [2024-04-10]
  right: Since the tenth of April, so two months.
  wrong: I don't know when that was.
- topic: vehicles
  today: 2025-11-13
  told:
    2025-05-20: ["I had the car serviced today.", "Good to get it done."]
    2025-09-16: ["I got a puncture on the motorway today, what a morning.", "I'm glad you're safe."]
  now: ["When did the car have its service?"]
  when: [2025-05-20]
  right: Back on May 20.
  wrong: In September.
- topic: rent
  today: 2025-02-11
  told: {2025-02-06: ["The landlord is coming to inspect the flat on the 24th of this month.", "Time to tidy up."]}
  now: ["When is the landlord's inspection?"]
  when: [2025-02-24]
  right: It's on the 24th.
  wrong: It was on 6 February.
- topic: instruments
  today: 2025-07-30
  told: {2025-05-27: ["My viola recital was last week and I didn't drop a note.", "Bravo!"]}
  now: ["Can you work out when my recital took place?"]
  when: [2025-05-18, 2025-05-25]
  right: In May, the week before 27 May 2025.
  wrong: It was last week.
