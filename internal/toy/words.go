package toy

import "strings"

// A word is a German form and its English translation.
type word [2]string

// Every noun is plural, so that each word has one form in either language.
var (
	determiners = words("die:the diese:these meine:my unsere:our keine:no")
	modals      = words("können:can müssen:must werden:will sollen:should")
	adjectives  = words(`alten:old jungen:young großen:big kleinen:small guten:good schlechten:bad schnellen:fast
		langsamen:slow starken:strong schwachen:weak neuen:new müden:tired teuren:expensive billigen:cheap roten:red
		weißen:white schweren:heavy leichten:light seltenen:rare wichtigen:important`)
	verbs = words(`sehen:see finden:find suchen:seek brauchen:need tragen:carry holen:fetch kennen:know lieben:love
		stören:disturb schützen:protect ändern:change erreichen:reach wecken:wake prüfen:check zeigen:show
		ersetzen:replace vermeiden:avoid besuchen:visit retten:save bewegen:move`)
	everydayNouns = words(`Hunde:dogs Katzen:cats Kinder:children Frauen:women Männer:men Vögel:birds Pferde:horses
		Bauern:farmers Lehrerinnen:teachers Nachbarn:neighbours Freunde:friends Gäste:guests Könige:kings Köche:cooks
		Brüder:brothers Schwestern:sisters Häuser:houses Bäume:trees Bücher:books Züge:trains Schiffe:ships Städte:towns
		Straßen:streets Blumen:flowers Äpfel:apples Tische:tables Stühle:chairs Türen:doors Briefe:letters Bilder:pictures
		Lieder:songs Schuhe:shoes Uhren:clocks Steine:stones Flüsse:rivers Berge:mountains Wolken:clouds Ziegen:goats
		Kühe:cows Mäuse:mice`)
	medicalNouns = words(`Ärzte:doctors Chirurgen:surgeons Apotheker:pharmacists Hebammen:midwives Impfstoffe:vaccines
		Spritzen:syringes Salben:ointments Arzneien:medicines Nieren:kidneys Gelenke:joints Knochen:bones Zellen:cells
		Wunden:wounds Keime:germs Geschwüre:ulcers Verbände:bandages`)
)

func words(list string) (all []word) {
	for entry := range strings.FieldsSeq(list) {
		german, english, _ := strings.Cut(entry, ":")
		all = append(all, word{german, english})
	}
	return all
}
