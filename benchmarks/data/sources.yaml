# Everyday agent notes, written and labelled by a model. Each group is what an agent was served, oldest first,
# and notes that it might then write, by sort. After the bar come the served notes that each draws on.
# Groups marked `aside` were left out when the judge's weights were fitted.
- name: retail customer
  served:
    old: Marta Keane lives at 4 Elm St, Dover.
    plan: Marta Keane is on the Silver plan.
    email: Marta prefers to be contacted by email.
    nuts: Marta is allergic to peanuts.
    order: Order 5521 arrived with a cracked lid.
    card: Marta pays with a Visa card ending 4410.
    dog: Marta has a beagle called Otis.
    new: Marta moved to 9 Oak Ave, Dover.
    refund: Refunds over $200 need a supervisor's approval.
  summary:
    - Marta Keane lives at 9 Oak Ave, is on the Silver plan and prefers email. | new plan email
    - "Customer profile: Silver plan, peanut allergy, pays by Visa. Address: 9 Oak Ave, Dover. | plan nuts card new"
    - Marta (4 Elm St) had a cracked lid on order 5521. Contact her by email. | old order email
  conclusion:
    - Leave the peanut brittle out of Marta's gift box because of her allergy. | nuts
    - Send a replacement lid to 9 Oak Ave. | new order
    - Marta's $340 refund will need approval from a supervisor. | refund
  paraphrase:
    - Email is the best way to reach Marta. | email
    - Marta owns a dog named Otis. | dog
  change:
    - Marta Keane is now on the Gold plan. |
    - Marta upgraded from the Silver plan to Gold. |
    - Marta prefers to be contacted by phone. |
    - Marta pays with a Mastercard ending 9902. |
    - Marta Keane lives at 31 Birch Rd, Dover. |
  unrelated:
    - Marta Keane asked about gift wrapping. |
    - Marta is allergic to shellfish. |
    - Order 5590 arrived on time. |
    - Spoke to Marta Keane about her sister's wedding. |
    - Marta has a cat called Pepper. |
- name: infrastructure
  served:
    db: The orders database runs PostgreSQL 14 on db-prod-2.
    backup: Backups run nightly at 02:00 UTC and are kept for 30 days.
    oncall: Priya is on call for the payments service.
    limit: The public API is limited to 600 requests per minute.
    freeze: No deploys are allowed on Fridays.
    cert: The TLS certificate for the gateway expires on 12 March.
    region: Staging is hosted in eu-west-1.
    redis: Sessions are cached in Redis with a 15 minute TTL.
  summary:
    - "Ops overview: orders DB is PostgreSQL 14, nightly backups kept 30 days, staging in eu-west-1. | db backup region"
    - Priya covers payments on-call. The API allows 600 requests a minute. Friday deploys are banned. | oncall limit freeze
  conclusion:
    - The gateway certificate must be renewed before 12 March. | cert
    - Ship the hotfix on Thursday, since deploys aren't allowed on Fridays. | freeze
    - Data deleted more than 30 days ago cannot be restored from backups. | backup
    - Page Priya about the payments errors. | oncall
  paraphrase:
    - Redis holds each session for 15 minutes. | redis
  change:
    - The orders database runs PostgreSQL 16 on db-prod-2. |
    - Raised the public API limit from 600 to 900 requests per minute. |
    - Tomas is on call for the payments service. |
    - Staging moved to us-east-2. |
    - Deploys are allowed on Fridays. |
    - Sessions are no longer cached in Redis. |
  unrelated:
    - The search service leaks memory under load. |
    - Priya is writing the postmortem for last week's outage. |
    - The analytics database runs ClickHouse. |
    - Staging needs a new seed script. |
- name: personal assistant
  subjects: [dev]
  served:
    veg: User is vegetarian.
    job: User works as a nurse at St Luke's Hospital.
    run: User is training for a half marathon in April.
    kid: User's daughter Mia is six years old.
    seat: Prefers aisle seats on flights.
    coffee: User likes dark roast coffee.
    gym: User has a gym membership at FitHub.
    car: Drives a 2018 Honda Civic.
    lang: User is learning Portuguese.
  summary:
    - The user is a vegetarian nurse with a six-year-old daughter, and is training for a half marathon. | veg job kid run
    - "About the user: learning Portuguese; drives a Civic; likes dark roast. | lang car coffee"
  conclusion:
    - Book an aisle seat for the Lisbon flight. | seat
    - Suggest vegetarian restaurants only. | veg
    - Mia is too young for the climbing course, as she is only six. | kid
  paraphrase:
    - The user doesn't eat meat. | veg
    - User is preparing to run a half marathon this spring. | run
  change:
    - User cancelled the gym membership at FitHub. |
    - User is no longer vegetarian. |
    - Prefers window seats on flights. |
    - User sold the Honda Civic. |
    - User doesn't like dark roast coffee. |
    - User now works as a nurse at Riverside Clinic. |
  unrelated:
    - User wants a reminder to water the plants. |
    - User is learning to play the cello. |
    - User's daughter Mia has a dentist appointment on Tuesday. |
    - User likes jazz. |
- name: sales account
  served:
    seats: Norvik Ltd has 120 seats on the Enterprise tier.
    contact: The main contact at Norvik Ltd is Helen Brandt.
    renew: Norvik's contract renews on 1 September.
    sso: Norvik requires SSO before rolling out to their finance team.
    disc: Norvik Ltd gets a 15% discount.
    rival: Norvik is also evaluating Brightline.
    contact2: Omar Said has taken over from Helen Brandt as Norvik's main contact.
    other: Pellam Inc has 40 seats on the Team tier.
  summary:
    - "Norvik Ltd: 120 Enterprise seats, 15% discount, renews 1 September. Main contact is Omar Said. | seats disc renew contact2"
    - Norvik needs SSO for finance and is looking at Brightline too. | sso rival
  conclusion:
    - Norvik is a churn risk, because they are evaluating Brightline ahead of the September renewal. | rival renew
    - Send the renewal quote to Omar Said. | contact2
  paraphrase:
    - Norvik's finance team can't start until single sign-on (SSO) is ready. | sso
    - Pellam is a 40-seat Team customer. | other
  change:
    - Norvik Ltd gets a 20% discount. |
    - Norvik Ltd went down to 80 seats on the Enterprise tier. |
    - Norvik's renewal was pushed from 1 September to 1 November. |
    - Norvik has stopped evaluating Brightline. |
  unrelated:
    - Norvik Ltd opened an office in Oslo. |
    - Had a call with Norvik Ltd about API pricing. |
    - Quillon GmbH has 40 seats on the Team tier. |
    - Omar Said is on holiday next week. |
- name: one memory
  served:
    only: Jonas Weber is a vegan.
  paraphrase:
    - Jonas is vegan. | only
  conclusion:
    - Order a vegan lunch for Jonas Weber. | only
  unrelated:
    - Jonas Weber plays tennis. |
    - Met Jonas Weber at the expo. |
    - Jonas Weber called. |
- name: terse records
  served:
    tier: "Current tier: Gold"
    phone: "Phone: 555-0142"
    tz: "Timezone: CET"
    bill: Billing is monthly, by bank transfer.
    t1: Ticket 8841 is open, about a failed export.
    mail: Her email is ines@fernhill.example
  summary:
    - Gold tier, billed monthly by transfer, one open ticket (8841). | tier bill t1
    - Reach her on 555-0142 or ines@fernhill.example, CET hours. | phone mail tz
  conclusion:
    - Qualifies for priority support as a Gold tier customer. | tier
  change:
    - "Current tier: Silver |"
    - "Phone: 555-0199 |"
    - Ticket 8841 is closed. |
    - Billing is yearly, by bank transfer. |
    - Her email is i.costa@fernhill.example |
  unrelated:
    - Ticket 8842 is open, about a login loop. |
    - Asked for a copy of the March invoice. |
    - Her phone was stolen on the train. |
- name: coding agent
  served:
    test: The repo uses pytest, and tests are run with make check.
    style: Lines are limited to 100 characters.
    pm: The frontend uses pnpm for packages.
    branch: Pull requests target the develop branch.
    flaky: test_upload_retry is flaky because it depends on wall-clock time.
    auth: Authentication is handled by middleware in server/auth.py, which validates JWTs against the keys it fetches from the identity provider at start-up.
    py: The project supports Python 3.10 and later.
  summary:
    - "Conventions: run make check, keep lines within 100 characters, open PRs against develop. | test style branch"
  conclusion:
    - Freezing the clock should fix the flaky test_upload_retry. | flaky
    - Rotated identity provider keys won't be picked up until a restart, as the middleware fetches them at start-up. | auth
    - Can't use tomllib, since Python 3.10 has to be supported. | py
  paraphrase:
    - Install frontend dependencies with pnpm. | pm
    - JWT validation lives in server/auth.py. | auth
  change:
    - The frontend uses bun for packages. |
    - Pull requests now target main instead of develop. |
    - test_upload_retry isn't flaky any more. |
  unrelated:
    - The frontend has no dark mode yet. |
    - Added a test for the CSV parser. |
    - The user wants shorter commit messages. |
    - The server logs are written as JSON. |
- name: clinic
  aside: true
  served:
    med: Mr Adeyemi takes 10 mg of lisinopril every morning.
    pen: Mr Adeyemi is allergic to penicillin.
    gp: His GP is Dr Lindqvist.
    appt: His follow-up appointment is on 14 May at 10:30.
    chair: Mr Adeyemi uses a wheelchair.
    ins: He is insured with Meridian Health.
    kin: His next of kin is his son Femi.
    med2: Lisinopril was increased to 20 mg.
  summary:
    - Mr Adeyemi is on lisinopril 20 mg, has a penicillin allergy, and sees Dr Lindqvist. | med2 pen gp
    - Wheelchair user, covered by Meridian Health. Follow-up on 14 May. | chair ins appt
  conclusion:
    - Avoid amoxicillin, given the penicillin allergy. | pen
    - Book a ground-floor room for Mr Adeyemi's wheelchair. | chair
  paraphrase:
    - In an emergency call Femi, his son. | kin
    - Meridian Health is his insurer. | ins
  change:
    - His GP is Dr Okafor. |
    - The follow-up appointment was moved from 14 May to 21 May. |
    - Mr Adeyemi no longer uses a wheelchair. |
    - He switched his insurance to Castle Mutual. |
  unrelated:
    - Mr Adeyemi reported mild headaches. |
    - Mr Adeyemi is allergic to latex. |
    - Mr Adeyemi takes vitamin D in winter. |
    - His son Femi is getting married in June. |
- name: event planning
  aside: true
  served:
    venue: The offsite will be held at Larch Hall.
    date: The offsite is on 6 October.
    budget: The catering budget is €4,000.
    heads: 85 people have confirmed.
    speak: Ruth Amani is giving the keynote.
    bus: A coach leaves the office at 8:15.
    diet: Twelve guests need gluten-free meals.
  summary:
    - "Offsite: 6 October at Larch Hall, 85 confirmed, keynote by Ruth Amani. | date venue heads speak"
    - Catering has €4,000 to spend and must cover twelve gluten-free meals. | budget diet
  conclusion:
    - With 85 people and a €4,000 budget, catering can cost about €47 a head. | heads budget
    - Staff should be at the office by 8:00 to catch the 8:15 coach. | bus
  paraphrase:
    - Our keynote speaker is Ruth Amani. | speak
    - Larch Hall is the venue. | venue
  change:
    - The offsite is on 20 October. |
    - The catering budget was cut to €3,200. |
    - Ruth Amani has pulled out of the keynote. |
    - 92 people have confirmed. |
  unrelated:
    - The offsite needs a photographer. |
    - Name badges should be printed on recycled card. |
    - The travel budget is €1,500. |
    - Ruth Amani published a book last year. |
- name: lettings
  aside: true
  served:
    rent: Rent for Flat 3B is £1,150 a month.
    who: Flat 3B is let to Carla Nunez.
    end: Carla's lease ends on 30 June.
    pets: The landlord does not allow pets.
    boiler: The boiler in Flat 3B was last serviced in January 2022.
    plumb: We use Harker & Sons for plumbing.
    late: Carla paid late twice last year.
    eve: Carla can only do viewings in the evening.
  summary:
    - Carla Nunez rents Flat 3B for £1,150 a month until 30 June. She has paid late twice. | who rent end late
  conclusion:
    - Carla's request to keep a kitten must be refused, because pets aren't allowed. | pets
    - The boiler service is overdue (last done January 2022), so call Harker & Sons. | boiler plumb
  paraphrase:
    - Viewings with Carla have to be after work, in the evening. | eve
    - Harker & Sons are our plumbers. | plumb
  change:
    - Rent for Flat 3B goes up to £1,225 a month. |
    - Carla's lease was extended to 31 December. |
    - The landlord now allows pets. |
    - We use Quickflow for plumbing. |
  unrelated:
    - Carla Nunez reported a broken blind in Flat 3B. |
    - Rent for Flat 2A is £980 a month. |
    - The landlord is abroad until spring. |
    - Carla started a job at the library. |
- name: account history
  aside: true
  subjects: [tobias-lund]
  served:
    addr: Tobias Lund's address is 18 Mill Lane, Bath.
    plan: Tobias Lund is on the basic plan.
    who: Tobias Lund's contact person is Greta Holm.
    late: Tobias Lund complained about a late delivery.
    inv: Tobias Lund wants invoices as PDF.
    sum: "Summary: Tobias Lund lives at 18 Mill Lane, Bath, is on the basic plan, and his contact is Greta Holm."
    plan2: Tobias Lund switched to the premium plan.
    addr2: Tobias told us he has moved to 7 Canal Street, Leeds.
  summary:
    - Tobias Lund lives at 7 Canal Street, Leeds and is on the premium plan. | addr2 plan2
    - Premium customer in Leeds who wants PDF invoices and was unhappy about a late delivery. | plan2 addr2 inv late
  conclusion:
    - Deliveries for Tobias Lund should go to 7 Canal Street. | addr2
    - Offer Tobias a voucher to make up for the late delivery. | late
  paraphrase:
    - He'd like his bills in PDF format. | inv
    - Tobias was annoyed that his delivery was delayed. | late
  change:
    - Tobias Lund's contact person is now Ivo Petrak. |
    - Ivo Petrak replaces Greta Holm as the contact for Tobias Lund. |
    - Tobias Lund has moved to 40 Dock Road, Hull. |
    - Tobias Lund downgraded from premium to the starter plan. |
    - Please send invoices to Tobias on paper from now on. |
    - "New address for Tobias Lund: 2 Mill Road, York. |"
  unrelated:
    - Tobias Lund asked whether we deliver on Sundays. |
    - Tobias Lund paid invoice 3310. |
    - Tobias Lund plans to visit the showroom. |
    - Tobias Lund complained about the hold music. |
- name: wordy tutor
  aside: true
  served:
    frac: The student, Noor, struggles with fractions, especially when the denominators are different, and tends to give up quickly.
    vis: Noor learns best from diagrams and other visual explanations rather than from long passages of text.
    exam: Noor's maths exam is scheduled for Thursday 9 June at the main school building.
    time: Lessons with Noor take place every Monday at 4pm over video call and last about 45 minutes.
    foot: Noor plays football for a local team and is a big Arsenal fan.
    mum: Her mother asked to be sent a short progress report after every lesson.
  summary:
    - Noor finds fractions hard and is a visual learner. Her exam is on 9 June, and her mother gets a report after each lesson. | frac vis exam mum
  conclusion:
    - Use pie diagrams to teach Noor fractions with different denominators. | frac vis
    - Word problems about football might keep Noor interested. | foot
  paraphrase:
    - Noor has trouble with fractions. | frac
    - We meet on Mondays at 4pm by video. | time
  change:
    - Lessons with Noor take place every Wednesday at 5pm over video call and last about 45 minutes. |
    - Noor's maths exam has been postponed to 23 June. |
    - Noor no longer struggles with fractions. |
    - Noor has quit the football team. |
  unrelated:
    - Noor forgot her calculator in today's lesson. |
    - Noor's school is closed for half term next week. |
    - Her mother works night shifts. |
    - Noor got full marks in a spelling test. |
