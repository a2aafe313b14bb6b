"""The phrases that can name a finding, by topic. A finding gets at most one of each topic.

The model reads each phrase inside its topic's sentence, and the user sees the phrase alone.
"""

from dataclasses import dataclass

DEFECTS = "defect"
_TOPICS = {
    ("subject", "{}"): """
        a cat, a dog, a horse, a cow, a sheep, a goat, a pig, a deer, a bear, a fox, a wolf, a lion,
        a tiger, a leopard, an elephant, a giraffe, a zebra, a camel, a monkey, a panda, a kangaroo,
        a rabbit, a squirrel, a mouse, a bird, an owl, an eagle, a parrot, a duck, a chicken,
        an ostrich, a penguin, a frog, a lizard, a snake, a turtle, a crocodile, a dinosaur,
        a dragon, a fish, a shark, a whale, a dolphin, a seal, a crab, a jellyfish, a snail,
        a butterfly, a bee, a beetle, a spider,
        a car, a truck, a bus, a train, a tractor, a motorcycle, a bicycle, an airplane,
        a helicopter, a rocket, a hot air balloon, a ship, a boat, a military tank,
        a flower, a tree, a leaf, a mushroom, a cactus, a potted plant, fruit, vegetables, an apple,
        a banana, bread, a cake, a pizza, a burger, a salad, soup, noodles, meat, ice cream,
        a drink, a t-shirt, a shirt, a sweater, a coat, a dress, a skirt, trousers, a sneaker,
        a sandal, a boot, a high-heeled shoe, a handbag, a backpack, a watch, jewellery,
        an umbrella,
        a chair, a sofa, a table, a bed, a cabinet, a lamp, a clock, a mirror, a door, a window,
        stairs, a bottle, a cup, a bowl, a vase, a book, a toy, a doll, a ball, a tool, a weapon,
        a guitar, a piano, a phone, a computer, a keyboard, a television, a camera, a machine,
        a robot, a monster, a skull, a statue, a flag, a road sign, a coin, a hand, a foot,
        a map, a chart, a document, a logo, a digit, a letter of the alphabet,
        an x-ray, a brain scan, a microscope slide, a skin lesion, a satellite image""",
    ("place", "{}"): """
        a house, a skyscraper, a church, a castle, a temple, a tower, a bridge, a ruin, a tent,
        a bedroom, a kitchen, a bathroom, a living room, an office, a classroom, a shop,
        a restaurant, a stadium, a city street, a skyline, a highway, a harbour, a farm, a garden,
        a forest, a mountain, a beach, a desert, a lake, a river, a waterfall, a cave, clouds, fire,
        outer space""",
    ("person", "{}"): """
        a man, a woman, a boy, a girl, a baby, an old man, an old woman, an elderly person,
        a young person, a couple, a group of people, a crowd, an athlete, a soldier, a musician""",
    ("hair colour", "a person with {}"): """
        black hair, brown hair, blond hair, red hair, orange hair, grey hair, white hair, blue hair,
        aqua hair, green hair, pink hair, purple hair""",
    ("hair style", "a person with {}"): """
        long hair, short hair, curly hair, a bald head, bangs, a ponytail, pigtails, braids,
        a beard, a moustache, stubble""",
    ("eyes", "a person with {}"): """
        blue eyes, green eyes, brown eyes, black eyes, red eyes, yellow eyes, purple eyes,
        pink eyes, closed eyes""",
    ("face", "a person with {}"): """
        wrinkles, freckles, dark skin, pale skin, heavy makeup, red lipstick, a blush, a tattoo,
        a round face, animal ears, horns""",
    ("expression", "a person with {}"): """
        a smile, a laugh, a serious expression, a neutral expression, an angry expression,
        a sad expression, a surprised expression, an open mouth, tears""",
    ("worn", "a person wearing {}"): """
        glasses, sunglasses, a hat, a cap, a helmet, a headscarf, a hood, a crown, a hair ribbon,
        a face mask, headphones, earrings, a necklace, a scarf, a suit and tie, a uniform, armour,
        a wedding dress, a swimsuit, sportswear""",
    ("action", "{}"): """
        sitting, lying down, running, jumping, flying, swimming, dancing, riding, eating, sleeping,
        speaking into a microphone""",
    ("colour", "{}"): """
        something red, something orange, something yellow, something green, something blue,
        something purple, something pink, something brown, something black, something white,
        something grey, stripes, spots, a checked pattern""",
    ("background", "{}"): """
        a white background, a black background, a grey background, a coloured background,
        a blurred background, a cluttered background, blue sky, green grass, foliage, water, snow,
        sand, rocks, a road, a brick wall, a wooden floor, indoors""",
    ("light", "{}"): """
        night time, a sunset, bright sunlight, fog, rain, a silhouette, neon light, studio lighting,
        deep shadows, underwater""",
    ("style", "{}"): """
        a photograph, a black and white photo, a sepia photo, an oil painting, a watercolour,
        a pencil sketch, a line drawing, a cartoon, anime, a comic, pixel art, a 3D render,
        a flat vector illustration, a fantasy illustration, abstract art, a poster, a screenshot,
        a collage, a product photo, a repeating texture""",
    ("framing", "{}"): """
        a close-up, a portrait, a full-length view, a side view, a front view, a view from behind,
        a view from above, a view from below, a distant view, a tilted picture,
        an upside-down picture, a picture with a border""",
    (DEFECTS, "{}"): """
        a blurry image, motion blur, a grainy image, random noise, a pixelated image,
        compression artifacts, a glitch, an overexposed image, a very dark image, a faded image,
        oversaturated colours, a blank image, a watermark, overlaid text, garbled text,
        a distorted face, deformed hands, extra limbs, a shapeless blob""",
}


@dataclass(frozen=True)
class Phrase:
    text: str
    topic: str
    sentence: str  # what the model reads


OURS = [
    Phrase(text, topic, sentence.format(text))
    for (topic, sentence), listed in _TOPICS.items()
    for text in map(str.strip, listed.split(","))
]


def phrases(own: list[str]) -> list[Phrase]:
    """Return ours, and then the user's `own`. Each of those is a topic, and is read as it is."""
    known = {each.text.casefold() for each in OURS}
    new = {text.casefold(): text for text in own if text.casefold() not in known}
    return OURS + [Phrase(text, f"own: {text}", text) for text in new.values()]
