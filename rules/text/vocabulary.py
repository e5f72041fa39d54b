"""The closed word lists behind the tokeniser, in English and Chinese."""

FUNCTION_WORDS = """
a an the and or but nor so yet of in on at to for from by with as into onto about than then that
this these those there here it its they them their he him his she her we us our you your i me my
be is are was were been being am do does did done doing have has had having will would shall should
can who whom whose which what when where why how if while also too very just such some any each
both either other others another own same s ll re ve d m up out off via per etc yes upon within
itself themselves himself herself yourself whether though although however therefore thus
additionally furthermore moreover overall well please
的 了 是 在 和 与 及 或 也 都 就 而 且 并 之 其 这 那 此 该 个 些 等 着 地 得 把 被 为 以 于 对 从
由 将 会 能 可 我 你 您 他 她 它 们 吗 呢 吧 啊 哦 请 还 又 但 所 有
不过 不仅 不但 无论 不管 是否 非常
في من على الى إلى عن مع و ب ل أن ان
"""

NEGATIONS = """
not no never none nobody nothing neither nor without cannot un non lack lacks lacked lacking unable
unavailable prohibited forbidden
不 没 无 未 非 勿 否 禁止 严禁 禁用 لا لم لن ليس عدم
"""

HEDGES = """
may might could possibly possible perhaps probably likely potentially potential allegedly alleged
reportedly suspected suggest suggests appears seems expected estimated sometimes usually typically
plans planned proposed considering rumored
可能 或许 也许 大概 预计 据称 涉嫌 疑似 有望 似乎 通常 有时 计划
"""

ABSOLUTES = """
always all every only never guaranteed guarantee definitely certainly entirely completely unlimited
一定 必然 所有 全部 唯一 总是 保证 绝对 完全 肯定
"""

# Chinese words that hold a negating character and negate nothing.
NOT_NEGATIONS = "不断 未成年 不同 不少 不错 不久 未来 无数 无线 非洲 南非 否则 不锈钢 不得不 能否"

IRREGULAR = """
go:went,gone take:took,taken give:gave,given make:made say:said get:got,gotten find:found
come:came become:became begin:began,begun win:won lose:lost buy:bought sell:sold pay:paid
tell:told hold:held lead:led leave:left meet:met run:ran see:saw,seen write:wrote,written
fall:fell,fallen rise:rose,risen grow:grew,grown build:built send:sent spend:spent keep:kept
bring:brought think:thought know:knew,known speak:spoke,spoken break:broke,broken shoot:shot
choose:chose,chosen feel:felt fight:fought catch:caught teach:taught fly:flew,flown eat:ate,eaten
drive:drove,driven steal:stole,stolen strike:struck die:died,dying,death,dead born:birth
child:children man:men woman:women person:people life:lives deliver:delivery,deliveries
"""

# Each line opposes two sets of words. Within a set, one word may stand for another.
OPPOSITES = """
increase rise grow raise boost gain climb surge expand / decrease fall drop reduce decline cut
more higher greater larger bigger above exceed / less lower fewer smaller below
before earlier prior ahead / after later following
win victory / lose loss
allow permit accept approve / ban reject refuse deny decline block
include / exclude
open / close shut
start begin launch / end finish stop
buy purchase acquire / sell
success succeed successful / fail failure unsuccessful
good great excellent positive praise / bad poor negative terrible criticize
improve better best / worsen worse worst
high / low
large big huge largest biggest / small tiny smallest
fast quick rapid quickly / slow slowly
easy simple / hard difficult
safe / unsafe dangerous
cheap affordable inexpensive / expensive pricey costly
free complimentary / fee charge
first / last final
maximum / minimum
support agree / oppose disagree
required mandatory must / optional
enable / disable
strong strengthen / weak weaken
hot warm / cold cool
long longer longest / short shorter shortest
old older oldest / young younger youngest
north northern / south southern
east eastern / west western
man male boy / woman female girl
father / mother
son / daughter
brother / sister
husband / wife
import / export
indoor inside / outdoor outside
public / private
guilty convict / innocent acquit
true correct / false incorrect wrong
arrive / depart
add / remove
增加 增长 上升 提高 上涨 提升 增强 扩大 增多 / 减少 下降 降低 下跌 减弱 缩小 下滑
高于 超过 大于 多于 以上 / 低于 小于 少于 以下
之前 以前 / 之后 以后
允许 支持 同意 接受 批准 / 拒绝 反对
成功 / 失败
免费 包邮 / 收费 付费
开放 开启 打开 营业 / 关闭 停业
开始 / 结束
安全 / 危险
促进 加快 / 抑制 阻碍 减缓
积极 有利 有益 正面 / 消极 有害 负面
最高 最大 最多 / 最低 最小 最少
盈利 / 亏损
进口 / 出口
简单 容易 / 复杂 困难
便宜 / 昂贵
"""
