# Rewordings and near misses, which word overlap can't settle. They need no labels: the check
# compares two runtimes with each other.
- source: Unopened items can be returned for 30 days. Refunds go to the original card within a week.
  outputs:
    - You have a month to send back anything that is still sealed.
    - Opened items can be returned for 30 days.
    - The money goes back on the card that you paid with.
    - Refunds are given as store credit within a week.
    - Unopened items can't be returned.
    - Expect your refund in seven days or less. Postage is on us.
- source: Northwind bought Harbor Foods in March. Harbor's founder, Lena Ortiz, left after the sale.
  outputs:
    - Harbor Foods was acquired by Northwind in March.
    - Harbor Foods bought Northwind in March.
    - Lena Ortiz stayed on after the sale.
    - The woman who started Harbor departed once it was sold.
    - Northwind's founder left before the sale.
    - Northwind now owns Harbor Foods, and has closed its plants.
- source: The trial found that the drug may reduce migraines in adults. Children were not studied.
  outputs:
    - The drug reduces migraines in adults.
    - Adults might get fewer migraines on the drug.
    - The drug may reduce migraines in children.
    - The trial enrolled no children.
    - The trial found that the drug may cause migraines in adults.
    - It is safe for children, and it may help adults.
- source: The pump shuts off when the tank passes 90% full. It restarts only after a manual reset.
  outputs:
    - Someone has to reset the pump by hand before it runs again.
    - The pump restarts by itself.
    - The pump starts when the tank passes 90% full.
    - Filling the tank beyond 90% stops the pump.
    - The pump shuts off when the tank is empty.
    - After a shutdown an alarm sounds until the reset.
- source: The museum opens from Tuesday to Sunday. Entry is free for students, and $12 for others.
  outputs:
    - The museum is closed on Mondays.
    - Students pay nothing to get in.
    - Entry is $12 for students and free for others.
    - The museum opens every day.
    - A regular ticket costs twelve dollars.
    - Students and teachers enter free.
- source: Revenue rose 8% in the third quarter, while profit fell because shipping cost more.
  outputs:
    - Higher shipping costs pulled profit down.
    - Profit rose 8% in the third quarter, while revenue fell.
    - Sales grew in the third quarter.
    - Profit fell because wages cost more.
    - Both revenue and profit improved.
    - The company earned less, although it sold more.
- source: Version 4 removes the legacy login. Existing tokens keep working until they expire.
  outputs:
    - The old way of signing in is gone in version 4.
    - Existing tokens stop working in version 4.
    - Version 4 adds the legacy login.
    - Tokens that you already hold remain valid until their expiry.
    - Existing tokens never expire.
    - You must issue new tokens before you upgrade.
- source: The ferry leaves the north pier at dawn, unless there is fog. Bicycles travel free.
  outputs:
    - Fog can stop the dawn ferry.
    - The ferry leaves the south pier at dawn.
    - There is no charge for taking a bike.
    - The ferry leaves at dawn even in fog.
    - Cars travel free.
    - The first crossing is early in the morning, weather permitting.
- source: 未拆封的商品可在30天内退货。退款将在一周内退回原支付账户。
  outputs:
    - 只要没有拆开包装，一个月内都能退。
    - 已拆封的商品可在30天内退货。
    - 钱会退到您付款时用的账户。
    - 退款将以优惠券的形式发放。
    - 未拆封的商品不能退货。
    - 退款七天内到账，运费由商家承担。
- source: 北辰公司于三月收购了海港食品。海港食品的创始人在交易完成后离职。
  outputs:
    - 海港食品在三月被北辰公司买下。
    - 海港食品于三月收购了北辰公司。
    - 海港食品的创始人在交易完成后留任。
    - 创办海港食品的人已经离开。
    - 北辰公司的创始人在交易前离职。
    - 北辰公司收购海港食品后关闭了工厂。
- source: 该药可能降低成人的血压。孕妇禁止服用，儿童的用量尚未确定。
  outputs:
    - 怀孕期间不能吃这种药。
    - 孕妇可以服用该药。
    - 该药一定能降低成人的血压。
    - 目前还不知道孩子该吃多少。
    - 该药可能升高成人的血压。
    - 儿童应服用成人用量的一半。
- source: 图书馆周二至周日开放。学生凭证件免费借书，每次最多借五本。
  outputs:
    - 图书馆周一不开门。
    - 学生借书不用花钱，但要带证件。
    - 图书馆每天都开放。
    - 学生每次至少借五本。
    - 一次借书不能超过五本。
    - 教师凭证件免费借书。
