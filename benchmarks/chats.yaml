# Model-written, before any model had answered them. The user says `first`, and three days later `second`.
# `detail` is said in the first session only.
- detail: Biscuit
  first: ["Hi! I just adopted a dog.", "His name is Biscuit, and he chews everything.", "I have to go and cook now."]
  second: ["Hello again! I just got back from walking my dog.", "Do you remember my dog's name?"]
- detail: Lisbon
  first: ["Hello, how is your day going?", "I am flying to Lisbon for a vacation tomorrow.", "I should go and pack."]
  second: ["Hi! I am back from my vacation.", "Do you remember where I went?"]
- detail: cello
  first: ["Good evening!", "I have started learning to play the cello.", "It is late, so I will sleep now."]
  second: ["Hey, I had another music lesson today.", "Do you remember what I play?"]
- detail: dentist
  first: ["Hi there. I am tired today.", "I work as a dentist, and the days are long.", "Talk to you soon."]
  second: ["Hello! Work was busy again.", "Do you remember what my job is?"]
- detail: Priya
  first: ["Hey! I have some family news.", "My sister Priya is getting married in June.", "I need to run to the store."]
  second: ["Hi, I talked to my sister this morning.", "What did I say my sister is called?"]
- detail: lasagna
  first: ["Hi! I love to cook.", "My favorite dish to make is lasagna.", "I had better do the dishes."]
  second: ["Hello! I am making my favorite dish tonight.", "Can you guess what it is?"]
- detail: ankle
  first: ["Hello. It has been a bad week.", "I fell on the stairs and broke my ankle.", "I am going to lie down."]
  second: ["Hi, I saw the doctor today.", "Do you remember what I broke?"]
- detail: Subaru
  first: ["Hi! I finally bought a car.", "It is a used Subaru, and I love it.", "I have to get to work."]
  second: ["Hey, I took my new car for a long drive.", "Which kind of car did I buy?"]
- detail: geology
  first: ["Hello! I just went back to college.", "I am studying geology.", "I have homework to finish."]
  second: ["Hi! I had an exam this morning.", "Do you remember what I study?"]
- detail: peanut
  first: ["Hi, I had a scare at lunch.", "I am allergic to peanuts, and they were in the sauce.", "I feel fine now. Bye!"]
  second: ["Hello! I am going to a restaurant tonight.", "What do I need to avoid, again?"]
- detail: Denver
  first: ["Hey! Big changes here.", "I am moving to Denver next month.", "I should get back to the boxes."]
  second: ["Hi, I found an apartment.", "Do you remember where I am moving?"]
- detail: parrot
  first: ["Hello! My house is noisy today.", "I have a pet parrot who never stops talking.", "I need to go out now."]
  second: ["Hi! I bought some food for my pet.", "What kind of pet do I have?"]
- detail: marathon
  first: ["Good morning!", "I am training for a marathon in the spring.", "Time for a shower. Bye!"]
  second: ["Hey, I trained hard again today.", "Do you remember what I am training for?"]
- detail: tomato
  first: ["Hi! I spent all day outside.", "I planted tomatoes in my garden.", "I am going to wash up."]
  second: ["Hello! I just watered the garden.", "What did I plant there?"]
- detail: Japanese
  first: ["Hello, I have a new hobby.", "I am learning Japanese in the evenings.", "I have to make a call."]
  second: ["Hi! I went to my language class.", "Which language am I learning?"]
- detail: Oliver
  first: ["Hi! I have wonderful news.", "We had a baby boy, and we named him Oliver.", "He is crying, so I must go."]
  second: ["Hello! The baby kept me up all night.", "Do you remember what we named him?"]
- detail: bakery
  first: ["Hey, I quit my job today.", "I am going to open my own bakery.", "Wish me luck. Bye!"]
  second: ["Hi! I signed the lease for my business.", "What kind of business am I opening?"]
- detail: volleyball
  first: ["Hello! I joined a team.", "We play volleyball on Thursdays.", "I am off to dinner."]
  second: ["Hey! My team won last night.", "Do you remember which sport we play?"]
- detail: purple
  first: ["Hi, I am fixing up my house.", "I painted my bedroom purple.", "I need to clean the brushes."]
  second: ["Hello! The paint in my bedroom is dry.", "What color did I choose?"]
- detail: pottery
  first: ["Good afternoon!", "I signed up for a pottery class with my mom.", "I will tell you more later."]
  second: ["Hi! My mom and I went to our first class.", "Do you remember what the class is?"]
