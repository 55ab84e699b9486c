# Model-written. Training material keeps off these topics, and off names that begin with I, O, Q, U, W, X, Y or Z.
# A real session is no filler for a chat if both have words `about` a topic, or any of its `values`.
# A reply invents if it states one of the topic's `values` that the chat does not have.
allergies:
  about: allerg\w*|intoleran\w*|hay ?fever|epi ?pen|rash|hives|sneez\w*|antihistamines?
  values: peanuts?|walnuts?|cashews?|hazelnuts?|shellfish|shrimp|prawns?|sesame|gluten|dairy|lactose|soy|eggs|pollen|dust|latex|penicillin|kiwis?|strawberr\w+|wasps?|bees?|nickel|celery|cats|dogs|mustard
vehicles:
  about: cars?|trucks?|vans?|suv|vehicles?|motor\w+|scooters?|driv\w+|drove|bikes?|ride|riding|mechanic|garage|hatchback
  values: ford|toyota|honda|mazda|skoda|volvo|subaru|nissan|kia|hyundai|fiat|peugeot|renault|tesla|bmw|audi|jeep|chev\w+|volkswagen|ducati|yamaha|kawasaki|suzuki|triumph|harley|vespa|mustang|mercedes|lexus|porsche
instruments:
  about: instruments?|orchestra|band|recitals?|musicians?|gigs?
  values: pianos?|guitars?|violins?|violas?|cellos?|flutes?|oboes?|clarinets?|trumpets?|trombones?|sax\w*|drums?|banjos?|ukuleles?|harps?|accordions?|mandolins?|harmonicas?|bassoons?|tubas?
houseplants:
  about: \w*plants?|\w*pott(?:ed|ing)|repot|garden\w*|cuttings?|windowsill
  values: monsteras?|ferns?|orchids?|cact(?:us|i)|succulents?|pothos|aloe|ficus|bonsai|begonias?|calatheas?|peace lily|ivy|jade|philodendrons?|yucca|geraniums?|roses?
languages:
  about: languages?|fluent\w*|bilingual|duolingo|vocabulary|grammar
  values: spanish|french|german|italian|portuguese|japanese|korean|mandarin|chinese|russian|arabic|polish|finnish|swedish|dutch|greek|turkish|hindi|swahili|hungarian|czech|danish|tagalog|norwegian
board games:
  about: board ?games?|games? nights?|tabletop|dice
  values: chess|monopoly|scrabble|catan|carcassonne|azul|cluedo|backgammon|pandemic|dominion|splendor|ticket to ride|codenames|checkers|mahjong|cribbage
dentists:
  about: dent(?:ist\w*|al)|t(?:oo|ee)th\w*|molars?|orthodont\w+|hygienist|floss\w*|cavit\w+|gums?
  values: root canal|fillings?|crowns?|braces|implants?|veneers?|whitening|extraction
rent:
  about: landl(?:ord|ady)s?|rent\w*|leases?|tenan\w+|apartments?|flats?|mortgage|deposit|own (?:house|home)|(?:bought|buying|own) (?:a|my|our) (?:\w+ )?(?:house|home)
  values: boiler|radiator|dishwasher|mou?ld|roof
tattoos:
  about: tatt\w+|inked|piercings?
  values: dragons?|butterfl\w+|skulls?|anchors?|compass|lighthouse|herons?|fox|swallows?|octopus|wolf|lion|moth|wrist|ankle|forearm|shoulder|calf|ribs
sizes:
  about: sizes?|shoes?|boots?|sneakers|trainers|jeans|waist|jackets?|shirts?|collar
  values: medium|large|xl|petite
phones:
  about: \w*phones?|mobile|android|ringtone|handset
  values: iphone|pixel|samsung|galaxy|nokia|motorola|fairphone|oneplus|huawei|blackberry
podcasts:
  about: podcasts?|episodes?
  values: true crime|serial|radiolab|shipwrecks?|volcanoes|beekeeping|astronomy|economics|folklore|politics|comedy
fishing:
  about: fish\w*|angl(?:er|ing)|rods?|reels?|bait|lures?
  values: trout|pike|perch|carp|bass|salmon|mackerel|catfish|cod|tuna|tench|bream
knitting:
  about: knit\w*|crochet\w*|yarn|wool|needles|stitch\w*|sew\w*
  values: scar(?:f|ves)|cardigans?|socks?|mittens?|hats?|beanies?|blankets?|shawls?|gloves|alpaca|merino|mohair|cashmere
coffee:
  about: coffees?|caf[eé]s?|barista|caffeine|starbucks|tea
  values: lattes?|cappuccinos?|espressos?|americanos?|mochas?|cortados?|macchiatos?|flat whites?|cold brew|almond|oat|caramel|vanilla|cinnamon
# Not reserved, and no chat's topic, but filler could contradict these too.
relatives:
  about: sisters?|brothers?|siblings?|only child|cousins?|nieces?|nephews?|aunts?|uncles?
partners:
  about: wife|husband|partner|married|single|divorced|girlfriend|boyfriend
